import { type Envelope, envelopes, type EnvelopeSchema } from "../core/envelopes.js";
import { runCommit } from "../delivery/commit.js";
import { runAgent } from "../phases/agent-phase.js";
import { runBasePhase, runCheckPhase, runDecision } from "../phases/check-phase.js";
import { runCode } from "../phases/code-phase.js";
import type { Execution } from "../phases/execution.js";
import { attempt, runLoop } from "../phases/loop.js";
import { runApproval, runBlock } from "../phases/person-phase.js";
import { runPhase } from "../phases/phase.js";
import { runReview } from "../review/review.js";
import { deliverySteps } from "./delivery.js";
import type { AgentOptions, Conclusion, Run, Workflow } from "./workflow.js";

const UNFINISHED: Conclusion = { accepted: false, reason: "The workflow ended without calling finish." };

function runObject(execution: Execution, finish: Run["finish"]): Run {
  const { run, title, task, options, config } = execution.parts;
  const scoped = <T>(name: string, body: () => T) => execution.within({ path: `${execution.keyFor(name)}/` }, body);
  return {
    id: run.id,
    title,
    task,
    base: options.base.commit,
    finish,
    ...deliverySteps(execution),
    get tree() {
      return execution.progress.head.tree;
    },
    rehearsing: options.rehearse === true,
    limits: { attempts: config.limits.attempts },
    checks: config.checks.map(({ name }) => name),
    async agent<E extends Envelope>(name: string, { prompt, output, ...rest }: AgentOptions<E>) {
      const { role, input, gates, correctGates, continued, workspace, artifacts, mayDoNothing } = rest;
      const schema = output ?? (envelopes.base as EnvelopeSchema as EnvelopeSchema<E>);
      if (typeof schema.safeParse !== "function") throw new TypeError(`The output of "${name}" is no zod schema.`);
      if (gates?.some((gate) => typeof gate !== "function")) throw new TypeError(`A gate of "${name}" is no function.`);
      const spec = { name, role, input, gates, correctGates, continued, instructions: prompt, output: schema };
      return (await runAgent(execution, { ...spec, workspace, artifacts, mayDoNothing })).envelope;
    },
    code: (name, body, codeOptions = {}) => runCode(execution, name, body, codeOptions),
    approve: (name, { show } = {}) => runApproval(execution, name, show),
    block: (name, blockage) => runBlock(execution, name, blockage),
    decide: (name, findings) => runDecision(execution, name, findings),
    checkBase: () => runBasePhase(execution),
    check: ({ only } = {}) => runCheckPhase(execution, "check", only),
    review: () => runReview(execution),
    commit: (message) => runCommit(execution, message),
    loop: (name, round, { max = config.limits.attempts } = {}) => runLoop(execution, name, max, round),
    try: attempt,
    async parallel(branches) {
      const started = Object.entries(branches).map(async ([name, branch]) => [name, await scoped(name, branch)]);
      // All branches end before one's failure is thrown, and it is the first by name, so that replay agrees.
      await Promise.allSettled(started);
      const results = [];
      for (const each of started) results.push(await each);
      return Object.fromEntries(results);
    },
    call: (name, workflow) => scoped(name, () => runWorkflow(execution, workflow)),
    move: ({ actor, from, to, reason = "" }) =>
      runPhase(execution, { name: `${from} → ${to}`, lane: "code", describe: () => reason }, async (phase) =>
        phase.emit({ type: "move", actor, from, to, reason }),
      ),
  };
}

/** A phase that fails while nobody awaits it must not end the process, which may be serving other runs. */
function harmlessIfDropped(run: Run): Run {
  for (const [name, member] of Object.entries(run)) {
    if (typeof member !== "function") continue;
    const guarded = (...args: unknown[]) => {
      const result: unknown = member(...args);
      if (result instanceof Promise) result.catch(() => {});
      return result;
    };
    Object.assign(run, { [name]: guarded });
  }
  return run;
}

/** Runs a workflow's function, and gives what it passed to `finish`. */
export async function runWorkflow(execution: Execution, workflow: Workflow): Promise<Conclusion> {
  let concluded: Conclusion | undefined;
  await workflow(harmlessIfDropped(runObject(execution, (conclusion) => (concluded = conclusion))));
  return concluded ?? UNFINISHED;
}
