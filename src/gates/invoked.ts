import { posix } from "node:path";
import type { Config } from "../config/config.js";
import { parseManifest } from "../config/detect.js";
import { record } from "../core/json.js";
import { fromRaw } from "../workspace/raw-path.js";
import type { Snapshot } from "../workspace/trees.js";
import { EVERY_MANIFEST, holdsRecipes, type Invoked, invokedBy, invokedByFile, withHooks } from "./check-scripts.js";
import type { GateContext } from "./context.js";

const NAMED_AS_CHECK = /(?<![a-z])(checks?|tests?|verify|accept(ance)?|lint|typecheck|e2e|smoke|ci)(?![a-z])/i;

export type Context = Pick<GateContext, "config" | "repository" | "base">;

export const scriptsIn = async ({ repository }: Context, snapshot: Snapshot, manifest: string) =>
  record(parseManifest(await repository.text(snapshot, manifest)).scripts);

function commandsOf({ checks, setup, prepare, fix, services, deploy }: Config): Invoked[] {
  const others = [setup, prepare, fix, deploy?.run, ...services.flatMap(({ run, ready }) => [run, ready])];
  return [
    ...checks.flatMap(({ run, cwd, ofTask }) => (ofTask ? [] : invokedBy(run, cwd))),
    ...others.map((each) => invokedBy(each ?? "")),
  ];
}

/** A command may run the very thing that is to be built. Only what is there, and named as a check, judges it. */
async function judgesAmong(context: Context, { files, scripts }: Invoked): Promise<Invoked> {
  const named = files.filter((file) => NAMED_AS_CHECK.test(file));
  const texts = named.length > 0 ? await context.repository.texts(context.base, named) : [];
  const existing = [];
  for (const script of scripts.filter(({ name }) => NAMED_AS_CHECK.test(name))) {
    if (script.manifest === EVERY_MANIFEST || script.name in (await scriptsIn(context, context.base, script.manifest)))
      existing.push(script);
  }
  return { files: named.filter((_, index) => texts[index] !== undefined), scripts: existing };
}

/** The script entries of every package.json in the base, read at once. */
async function packagesOf({ repository, base }: Context) {
  const paths = [...(await repository.listing(base.tree)).files.keys()];
  const manifests = paths.filter((path) => posix.basename(path) === "package.json").map(fromRaw);
  const texts = manifests.length > 0 ? await repository.texts(base, manifests) : [];
  return new Map(manifests.map((manifest, index) => [manifest, record(parseManifest(texts[index]).scripts)]));
}

/** What a file that a command runs hands on to: the judges among its commands, or its target if it is a link. */
async function reachedThrough(context: Context, path: string, text: string): Promise<Invoked> {
  if (/^\S+$/.test(text)) return { files: [posix.join(posix.dirname(path), text)], scripts: [] };
  const invoked = invokedByFile(path, text);
  const { files, scripts } = await judgesAmong(context, invoked);
  return { files: [...files, ...invoked.files.filter(holdsRecipes)], scripts };
}

/** What the config's commands run on the base, followed through package.json scripts, shell scripts and Makefiles. */
export async function everythingInvoked(context: Context): Promise<Invoked> {
  const { config, repository, base } = context;
  const argv = Object.values(config.providers).flatMap((provider) => provider.argv ?? []);
  const inRepository = (word: string) => posix.relative(repository.root, posix.resolve(repository.root, word));
  const seen = { files: new Set(argv.map(inRepository)), scripts: new Map<string, Invoked["scripts"][number]>() };
  const ofTask = config.checks.flatMap(({ run, ofTask }) => (ofTask ? judgesAmong(context, invokedBy(run)) : []));
  const pending = [...commandsOf(config), ...(await Promise.all(ofTask))];
  let packages: Awaited<ReturnType<typeof packagesOf>> | undefined;
  for (const { files, scripts } of pending) {
    const unseen = files.filter((file) => !seen.files.has(file));
    for (const file of unseen) seen.files.add(file);
    for (const [index, text] of (unseen.length > 0 ? await repository.texts(base, unseen) : []).entries()) {
      if (text) pending.push(await reachedThrough(context, unseen[index] ?? "", text));
    }
    for (const script of scripts) {
      const key = `${script.manifest}\0${script.name}`;
      if (seen.scripts.has(key)) continue;
      seen.scripts.set(key, script);
      if (script.manifest === EVERY_MANIFEST) {
        const having = [...(packages ??= await packagesOf(context))].filter(([, entries]) =>
          Object.keys(entries).flatMap(withHooks).includes(script.name),
        );
        pending.push({ files: [], scripts: having.map(([manifest]) => ({ ...script, manifest })) });
        continue;
      }
      const entries = packages?.get(script.manifest) ?? (await scriptsIn(context, base, script.manifest));
      const command = entries[script.name];
      if (typeof command === "string") pending.push(invokedBy(command, posix.dirname(script.manifest)));
    }
  }
  return { files: [...seen.files], scripts: [...seen.scripts.values()] };
}
