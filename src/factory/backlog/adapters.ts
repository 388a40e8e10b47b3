import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Workflow } from "../../api/workflow.js";
import { envelopes } from "../../core/envelopes.js";
import { JidokaError } from "../../core/errors.js";
import { finding } from "../../core/findings.js";
import { type Report, reportOf } from "../../core/report.js";
import { clip, headline, shellWord } from "../../core/text.js";
import { gates } from "../../gates/claims.js";
import { faultInChecks, faultInReview } from "../../intake/backlog/adapter-output.js";
import { withStatus } from "../../intake/backlog/status.js";
import { isConfined } from "../../phases/adapters.js";
import type { Adapters, Execution } from "../../phases/execution.js";
import { type Phase, runPhase } from "../../phases/phase.js";
import { describeInput } from "../../phases/prompt.js";
import { Halt } from "../../phases/stops.js";
import { filesSoFar, preparedWorkspace, saveFiles } from "../../phases/writing.js";
import { openSandbox } from "../../sandbox/open.js";
import { readText, remove, writeAtomically } from "../../system/files.js";
import { runShell } from "../../workspace/shell.js";
import type { Workspace } from "../../workspace/workspace.js";
import { ATTEMPT_FILES, attemptFolder, json, manifestOf } from "./attempts.js";

const INTERRUPTED = 75;
const OUTPUT_LIMIT = 4 << 20;
const DIFF_LIMIT = 16 << 20;

const STAGES = {
  implement: { name: "implementer", files: ["issue", "implement"], faultIn: () => undefined },
  check: { name: "checker", files: ["issue", "implement", "check"], faultIn: faultInChecks },
  review: { name: "reviewer", files: ["issue", "implement", "check", "review"], faultIn: faultInReview },
} as const;

type Stage = keyof typeof STAGES;

/** A link that an adapter left could point at anything on this machine. */
function readOutput(file: string): string | undefined {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= OUTPUT_LIMIT ? readText(file) : undefined;
}

/** The file that says why the attempt before failed: the adapter's own, or else the findings of jidoka's gates. */
function priorEvidence(folder: string, feedback: Report): string {
  const stage = (Object.keys(STAGES) as Stage[]).find((each) => STAGES[each].name === feedback.findings[0]?.gate);
  const own = stage && [ATTEMPT_FILES[stage], `${stage}.log`].map((name) => join(folder, name)).find(readOutput);
  if (own) return own;
  writeAtomically(join(folder, "findings.md"), `${describeInput(feedback)}\n`);
  return join(folder, "findings.md");
}

/** Puts in the attempt's folder what a stage reads, whoever ran the stages before it, and clears what it is to write. */
async function layOut(
  { execution, input }: Phase,
  stage: Stage,
  adapters: Adapters,
  prior: string | undefined,
): Promise<string> {
  const { parts, progress, scope } = execution;
  const folder = attemptFolder(execution.folder, scope.attempt);
  const put = (name: string, content: string | Buffer) => {
    remove(join(folder, name));
    writeAtomically(join(folder, name), content);
  };
  put(ATTEMPT_FILES.issue, withStatus(Buffer.from(`${parts.task}\n`), "in_progress"));
  put(ATTEMPT_FILES.manifest, manifestOf(parts.run, scope.attempt, prior));
  if (!adapters.implementer) put(ATTEMPT_FILES.implement, `${progress.summary ?? ""}\n`);
  if (stage === "review") {
    if (!adapters.checker) put(ATTEMPT_FILES.check, json({ checks: progress.inspection?.results, allPassed: true }));
    put("diff.patch", (await parts.repository.patch(parts.options.base, input, DIFF_LIMIT)).text);
  }
  for (const name of [ATTEMPT_FILES[stage], `${stage}.log`]) remove(join(folder, name));
  return folder;
}

async function launch(phase: Phase, workspace: Workspace, stage: Stage, adapters: Adapters, prior: string | undefined) {
  const { parts, scope } = phase.execution;
  const { config, repository, stateFolder } = parts;
  const program = adapters[STAGES[stage].name] ?? "";
  const folder = await layOut(phase, stage, adapters, prior);
  const host = { env: repository.env, stateFolder, hide: [] };
  const confined = isConfined(adapters, STAGES[stage].name);
  const sandbox = confined ? parts.sandbox : await openSandbox({ type: "none", read: [] }, host);
  const seen = sandbox.pathOf("artifacts", folder);
  const files = STAGES[stage].files.map((file) => join(seen, ATTEMPT_FILES[file]));
  const argv = [program, stage, ...files, String(scope.attempt), ...(stage === "implement" ? [prior ?? ""] : [])];
  const callers = Object.entries(confined ? {} : repository.env).map(([name, value]) => [name, value ?? ""]);
  const result = await runShell(
    { ...parts, sandbox, places: workspace.places, read: [...workspace.read, ...(prior ? [prior] : [])] },
    {
      run: `cd ${shellWord(seen)} && exec ${argv.map(shellWord).join(" ")}`,
      env: { ...Object.fromEntries(callers), JIDOKA_WORKSPACE: sandbox.pathOf("workspace", workspace.path) },
      artifacts: folder,
      programs: [program],
      logFile: join(phase.folder, `${stage}.log`),
      timeout: stage === "check" ? config.limits.checkTimeout : config.limits.agentTimeout,
    },
  );
  remove(join(folder, `${stage}.log`));
  writeAtomically(join(folder, `${stage}.log`), result.output);
  return { ...result, written: readOutput(join(folder, ATTEMPT_FILES[stage])) };
}

function runStage(
  execution: Execution,
  stage: Stage,
  adapters: Adapters,
  feedback: Report | undefined,
): Promise<Report> {
  const { name, faultIn } = STAGES[stage];
  const writes = stage === "implement";
  return runPhase(execution, { name, lane: "code", writes, describe: (report: Report) => report }, async (phase) => {
    const { options } = execution.parts;
    const { attempt } = execution.scope;
    const prior = feedback && priorEvidence(attemptFolder(execution.folder, attempt - 1), feedback);
    const start = writes ? await filesSoFar(phase) : phase.input;
    using workspace = await preparedWorkspace(phase, start, options.base, !isConfined(adapters, name));
    if (writes) workspace.guard(phase.ref);
    const findings: Report["findings"] = [];
    const { exitCode, timedOut, output, written } = await launch(phase, workspace, stage, adapters, prior).finally(
      async () => {
        if (writes) findings.push(...(await saveFiles(phase, workspace, ["**"], "the implementer")));
      },
    );

    if (exitCode === INTERRUPTED)
      throw new Halt({ status: "interrupted", reason: `The ${name} exited ${INTERRUPTED}.` });
    if ((exitCode === 126 || exitCode === 127) && written === undefined && output.includes(`exec: ${adapters[name]}`)) {
      const message = `The ${name} cannot start: ${headline(output, 300)}`;
      throw new JidokaError("bad_adapter", { message, next: "Mend it, and run the backlog again." });
    }
    const ending = timedOut ? "it ran out of time" : exitCode === 0 ? undefined : `it exited ${exitCode}`;
    const changed = (phase.effects.head ?? phase.input).tree !== options.base.tree;
    // Jidoka's own gates see only the workspace, and would pass the untouched base.
    const idle = writes && !changed && !(adapters.checker && adapters.reviewer);
    const fault =
      (written === undefined
        ? (ending ?? `it wrote no ${ATTEMPT_FILES[stage]} of at most 4 MB`)
        : (faultIn(written) ?? ending)) ?? (idle ? "it changed no file in $JIDOKA_WORKSPACE" : undefined);
    const evidence = clip(written || output, 24_000);
    // The contract gives every attempt its turn, so a failure does not count as a repeat of the last.
    if (fault)
      findings.unshift(finding({ gate: name, key: `${attempt}`, message: `The ${name} failed: ${fault}`, evidence }));
    return reportOf(findings, "passed");
  });
}

/** The `change` workflow, with a user's programs in place of any of its three stages. */
export const throughAdapters =
  (execution: Execution, adapters: Adapters): Workflow =>
  async (run) => {
    const result = await run.loop("attempt", async (feedback) => {
      const stage = (which: Stage) => runStage(execution, which, adapters, feedback);
      if (adapters.implementer) {
        const built = await stage("implement");
        if (!built.passed) return built;
      } else {
        const claims = [gates.diffNotEmpty, gates.diffMatchesClaims];
        await run.agent("build", { role: "builder", input: feedback, output: envelopes.build, gates: claims });
      }
      const gated =
        run.tree === execution.parts.options.base.tree ? undefined : await run.check({ only: [...run.checks] });
      if (gated?.passed === false) return gated;
      const checked = adapters.checker ? await stage("check") : undefined;
      if (checked?.passed === false) return checked;
      return adapters.reviewer ? stage("review") : run.review();
    });
    const reason = result.passed ? "The work passed its gates and its review." : result.summary;
    return run.finish({ accepted: result.passed, reason, findings: result.findings });
  };
