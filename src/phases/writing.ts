import { join } from "node:path";
import { type Finding, finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { clip } from "../core/text.js";
import { protectionOf } from "../gates/protected.js";
import { SIZE_LIMIT } from "../workspace/size-limit.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Saved, Workspace } from "../workspace/workspace.js";
import { SetupFailed } from "../workspace/workspaces.js";
import type { Phase } from "./phase.js";

/** A workspace for a phase. Where the snapshot's own setup fails, it gets the base's dependencies, to mend that with. */
export async function workspaceFor(phase: Phase, snapshot: Snapshot, head?: Snapshot, onHost = false) {
  const { workspaces, config, options } = phase.execution.parts;
  const onSetup = () => phase.notice(`$ ${config.setup}`);
  const request = { snapshot, head, onHost, onSetup, logFile: join(phase.folder, "setup.log") };
  return workspaces.open(request).catch((error: unknown) => {
    if (!(error instanceof SetupFailed) || snapshot.tree === options.base.tree) throw error;
    return workspaces.open({ ...request, dependencies: options.base });
  });
}

/** Runs `prepare` or `fix`. A failure is only logged: the checks will say what is wrong. */
async function runHousekeeping(phase: Phase, workspace: Workspace, step: "prepare" | "fix"): Promise<void> {
  const { config } = phase.execution.parts;
  const run = config[step];
  if (!run) return;
  phase.notice(`$ ${run}`);
  const logFile = join(phase.folder, `${step}.log`);
  const { exitCode } = await workspace.exec({ run, logFile, timeout: config.limits.checkTimeout });
  if (exitCode !== 0) phase.notice(`${step} (${run}) exited ${exitCode}.`);
  if (step === "prepare") await workspace.disown();
}

function tooLarge(leftOut: string[], who: string): Finding {
  const named = leftOut.slice(0, 5).join(", ") + (leftOut.length > 5 ? ` and ${leftOut.length - 5} more` : "");
  const cause = `The change is too large: ${who} wrote more than ${SIZE_LIMIT}, so ${named} was left out and the rest kept`;
  const message = `${cause}. Add what is generated or downloaded to .gitignore, or make the change smaller`;
  return finding({ gate: "boundary", key: "too large", message, evidence: clip(leftOut.join("\n"), 8000) });
}

/** A workspace in which `prepare` has run. */
export async function preparedWorkspace(...asked: Parameters<typeof workspaceFor>): Promise<Workspace> {
  const workspace = await workspaceFor(...asked);
  try {
    await runHousekeeping(asked[0], workspace, "prepare");
    return workspace;
  } catch (error) {
    workspace[Symbol.dispose]();
    throw error;
  }
}

/** The files that a phase which writes starts from: if it was interrupted, those that it had written by then. */
export async function filesSoFar({ execution, resumed, ref, input }: Phase): Promise<Snapshot> {
  if (!resumed) return input;
  await execution.parts.workspaces.pool.salvage(ref);
  return (await execution.parts.repository.find(ref)) ?? input;
}

function trespasses({ undone, submoduleEdits, leftOut }: Saved, who: string): Finding[] {
  return [
    ...(leftOut.length > 0 ? [tooLarge(leftOut, who)] : []),
    ...undone.map(({ path }) => {
      const message = `${path} is outside what ${who} may write; the change was rolled back`;
      return finding({ gate: "boundary", path, message });
    }),
    ...submoduleEdits.map(({ path, patch }) => {
      const message = `${path} is a submodule, which a commit of this repository cannot change; the edit was refused`;
      return finding({ gate: "boundary", path, message, evidence: clip(patch, 24_000) });
    }),
  ];
}

/** Makes the workspace's files the candidate, without what lies outside `writes`. Returns what was refused. */
export async function saveFiles(phase: Phase, workspace: Workspace, writes: string[], who: string): Promise<Finding[]> {
  const saved = await workspace.save({ ref: phase.ref, since: phase.input, allowed: matcher(writes) });
  if (saved.snapshot.commit !== phase.input.commit) phase.affect({ head: saved.snapshot });
  return trespasses(saved, who);
}

/** Runs `fix` on saved files and saves its result, as far as the role itself could have written it unchallenged. */
export async function applyFix(phase: Phase, workspace: Workspace, writes: string[]): Promise<void> {
  const since = phase.effects.head;
  if (!phase.execution.parts.config.fix || !since) return;
  await runHousekeeping(phase, workspace, "fix");
  const [mayWrite, { isProtected }] = [matcher(writes), await protectionOf(phase.gateContext)];
  const allowed = (path: string) => mayWrite(path) && !isProtected(path);
  // Under a ref of its own, so that a resume does not take these changes for the agent's.
  phase.affect({ head: (await workspace.save({ ref: `${phase.ref}-fix`, since, allowed })).snapshot });
}

/** Runs a command on a clean, prepared copy of a tree. What it changes is thrown away. */
export async function execOnCopy(phase: Phase, snapshot: Snapshot, run: string) {
  const { limits, services } = phase.execution.parts.config;
  using workspace = await preparedWorkspace(phase, snapshot);
  phase.notice(`$ ${run}`);
  return await workspace.exec({ run, services, timeout: limits.checkTimeout, logFile: join(phase.folder, "exec.log") });
}
