import { posix } from "node:path";
import type { Config } from "../config/config.js";
import { type Finding, finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { once } from "../core/once.js";
import { Memo } from "../workspace/memo.js";
import type { Change, Snapshot } from "../workspace/trees.js";
import type { Invoked } from "./check-scripts.js";
import { type Context, everythingInvoked, scriptsIn } from "./invoked.js";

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

const always = once(() => matcher(ALWAYS));

/** Settings with which npm would run something else in place of every script. */
async function bentShells({ repository, base }: Context, candidate: Snapshot, changes: Change[]): Promise<Finding[]> {
  const findings = [];
  for (const { path } of changes.filter((change) => posix.basename(change.path) === ".npmrc")) {
    const texts = await Promise.all([base, candidate].map((at) => repository.text(at, path)));
    const [before, after] = texts.map((text) => text?.match(/^.*(script[-_]shell|node[-_]options).*$/gim)?.join("\n"));
    const message = `How ${path} has scripts run is protected, since a check runs them, and was changed`;
    if (before !== after)
      findings.push(finding({ gate: "protected", path, message, evidence: after, key: `${after}` }));
  }
  return findings;
}

interface Protection {
  invoked: Invoked;
  /** Whether a whole file is protected. */
  isProtected: (path: string) => boolean;
}

const protections = new WeakMap<Config, Memo<Protection>>();

/** It follows from the config and the base alone, so it can be worked out while the builder is at work. */
export function protectionOf(context: Context): Promise<Protection> {
  const { config, base } = context;
  const known = protections.get(config) ?? new Memo<Protection>(1);
  protections.set(config, known);
  return known.get(base.tree, async () => {
    const invoked = await everythingInvoked(context);
    const [files, fixed, listed] = [new Set(invoked.files), always(), matcher(config.protect)];
    return { invoked, isProtected: (path) => files.has(path) || fixed(path) || listed(path) };
  });
}

/** Edits to what judges the work. A finding's id covers the new content, so a waiver holds for that edit alone. */
export async function protectedEdits(context: Context, candidate: Snapshot, changes: Change[]): Promise<Finding[]> {
  const { invoked, isProtected } = await protectionOf(context);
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
  return invoked.scripts.length > 0 ? [...findings, ...(await bentShells(context, candidate, changes))] : findings;
}
