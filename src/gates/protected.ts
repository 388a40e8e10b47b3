import { posix } from "node:path";
import type { Config } from "../config/config.js";
import { parseManifest } from "../config/detect.js";
import { type Finding, finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import type { Change, Snapshot } from "../workspace/trees.js";
import { type Invoked, invokedBy } from "./check-scripts.js";
import type { GateContext } from "./context.js";

const ALWAYS = [
  ".jidoka",
  ".github/{workflows,actions}",
  "{.,.github,docs}/CODEOWNERS",
  "CODEOWNERS",
  ".{ci,circleci,buildkite,woodpecker}",
  ".{gitea,forgejo}/workflows",
  ".{gitlab-ci,travis,drone,woodpecker}.{yml,yaml}",
  "{azure-pipelines,bitbucket-pipelines}.yml",
  "Jenkinsfile",
  // Gemini CLI cannot be kept from reading it, so a builder could instruct a judge.
  "**/GEMINI.md",
];

const NAMED_AS_CHECK = /(?<![a-z])(checks?|tests?|verify|accept(ance)?|lint|typecheck|e2e|smoke|ci)(?![a-z])/i;

type Context = Pick<GateContext, "config" | "repository" | "base">;

const scriptsIn = async ({ repository }: Context, snapshot: Snapshot, manifest: string) =>
  parseManifest(await repository.text(snapshot, manifest)).scripts ?? {};

function commandsOf({ checks, setup, prepare, fix, services }: Config): Invoked[] {
  const others = [setup, prepare, fix, ...services.flatMap(({ run, ready }) => [run, ready])];
  return [
    ...checks.flatMap(({ run, cwd, ofTask }) => (ofTask ? [] : invokedBy(run, cwd))),
    ...others.map((each) => invokedBy(each ?? "")),
  ];
}

/** A task's own command may run the very thing that is to be built. Only what is there, and named as a check, judges it. */
async function judgesOfTask(context: Context): Promise<Invoked[]> {
  const judges: Invoked[] = [];
  for (const { run } of context.config.checks.filter(({ ofTask }) => ofTask)) {
    const { files, scripts } = invokedBy(run);
    const named = files.filter((file) => NAMED_AS_CHECK.test(file));
    const texts = named.length > 0 ? await context.repository.texts(context.base, named) : [];
    const existing = [];
    for (const script of scripts.filter(({ name }) => NAMED_AS_CHECK.test(name))) {
      if (script.name in (await scriptsIn(context, context.base, script.manifest))) existing.push(script);
    }
    judges.push({ files: named.filter((_, index) => texts[index] !== undefined), scripts: existing });
  }
  return judges;
}

/** What the config's commands run on the base, followed through package.json scripts. */
async function everythingInvoked(context: Context): Promise<Invoked> {
  const argv = Object.values(context.config.providers).flatMap((provider) => provider.argv ?? []);
  const inRepository = (word: string) =>
    posix.relative(context.repository.root, posix.resolve(context.repository.root, word));
  const all: Invoked = { files: argv.map(inRepository), scripts: [] };
  const pending = [...commandsOf(context.config), ...(await judgesOfTask(context))];
  for (const { files, scripts } of pending) {
    all.files.push(...files);
    for (const script of scripts) {
      if (all.scripts.some(({ manifest, name }) => manifest === script.manifest && name === script.name)) continue;
      all.scripts.push(script);
      const command = (await scriptsIn(context, context.base, script.manifest))[script.name];
      if (typeof command === "string") pending.push(invokedBy(command, posix.dirname(script.manifest)));
    }
  }
  return all;
}

/** Whether a whole file is protected. */
export async function protectedFiles(context: Context, invoked?: Invoked): Promise<(path: string) => boolean> {
  const files = new Set((invoked ?? (await everythingInvoked(context))).files);
  const [always, listed] = [matcher(ALWAYS), matcher(context.config.protect)];
  return (path) => files.has(path) || always(path) || listed(path);
}

/** Edits to what judges the work. A finding's id covers the new content, so a waiver holds for that edit alone. */
export async function protectedEdits(context: Context, candidate: Snapshot, changes: Change[]): Promise<Finding[]> {
  const invoked = await everythingInvoked(context);
  const isProtected = await protectedFiles(context, invoked);
  const findings = changes
    .filter(({ path }) => isProtected(path))
    .map(({ path, before, after }) => {
      const message = `${path} is protected, and was ${!after ? "deleted" : before ? "changed" : "added"}`;
      return finding({ gate: "protected", path, message, key: JSON.stringify(after) });
    });
  const changed = new Set(changes.map(({ path }) => path));
  for (const { manifest, name } of invoked.scripts.filter((script) => changed.has(script.manifest))) {
    const [before, after] = await Promise.all([context.base, candidate].map((at) => scriptsIn(context, at, manifest)));
    if (before?.[name] === after?.[name]) continue;
    const message = `The "${name}" script in ${manifest} is protected, since a check runs it, and was changed`;
    const evidence = `was: ${before?.[name] ?? "(none)"}\nnow: ${after?.[name] ?? "(none)"}`;
    findings.push(finding({ gate: "protected", path: manifest, message, evidence, key: `${name} ${after?.[name]}` }));
  }
  return findings;
}
