import { defineWorkflow, envelopes, gates } from "jidoka";

/** From a task to a healthy deployment. A person approves the plan, and then the merge. */
export default defineWorkflow(async (run) => {
  await run.connect();
  const planned = await run.loop("planning", async (input) => {
    const checked = { gates: [gates.artifactsExist, gates.filesNonEmpty], correctGates: true };
    const plan = await run.agent("plan", { role: "planner", input, output: envelopes.plan, ...checked });
    await run.approve("plan", { show: plan });
  });
  if (!planned.passed) return run.finish({ accepted: false, reason: planned.summary });

  const merged = await run.rounds(async (sentBack) => {
    await run.checkBase();
    const made = await run.loop("attempt", async (input = sentBack) => {
      const step = { role: "builder", prompt: "Follow the approved plan.", input, output: envelopes.build };
      if (!input?.passed) await run.agent("build", { ...step, gates: [gates.diffNotEmpty, gates.diffMatchesClaims] });
      const checks = await run.check();
      return checks.passed ? run.review() : checks;
    });
    if (!made.passed) return made;
    await run.push();
    const pull = await run.openPull();
    await run.awaitCi();
    await run.approveMerge();
    await run.merge();
    return { ...made, summary: `${pull.url} is merged.` };
  });
  if (!merged.passed) return run.finish({ accepted: false, reason: merged.summary });

  const deployed = await run.deploy();
  return run.finish({ accepted: deployed.passed, reason: `${merged.summary} ${deployed.summary}` });
});
