import { defineWorkflow, envelopes, gates } from "jidoka";

const PLAN = { role: "planner", gates: [gates.artifactsExist, gates.filesNonEmpty], correctGates: true };
const BUILD = { role: "builder", output: envelopes.build, gates: [gates.diffNotEmpty, gates.diffMatchesClaims] };
const DOCUMENT = { role: "documenter", prompt: "Document the change in `git diff HEAD`.", mayDoNothing: true };

/** Plan, a person's approval, build, test, review, document. */
export default defineWorkflow(async (run) => {
  const judge = () => run.check().then((checks) => (checks.passed ? run.review() : checks));
  await run.checkBase();

  let approved: unknown[] = [];
  const planned = await run.loop("planning", async (rejection) => {
    const plan = await run.agent("plan", { ...PLAN, input: rejection, mayDoNothing: false });
    const { actor, reason } = await run.approve("plan", { show: plan });
    approved = [plan, `${actor} approved this plan. ${reason}`];
  });
  if (!planned.passed) return run.finish({ accepted: false, reason: planned.summary });

  const built = await run.loop("attempt", async (feedback) => {
    await run.agent("build", { ...BUILD, input: [...approved, feedback] });
    return judge();
  });
  if (!built.passed) return run.finish({ accepted: false, reason: built.summary });

  // New files void the verdicts, so what the documenter writes is judged too.
  const documented = await run.loop("docs", async (feedback) => {
    const reviewed = run.tree;
    await run.agent("document", { ...DOCUMENT, input: feedback });
    return run.tree === reviewed && !feedback ? built : judge();
  });
  const reason = documented.passed
    ? "The approved plan is built, checked, reviewed and documented."
    : documented.summary;
  return run.finish({ accepted: documented.passed, reason });
});
