import { defineWorkflow, envelopes, gates } from "jidoka";

/** Unattended, up to a draft pull request with green CI. It never merges. */
export default defineWorkflow(async (run) => {
  await run.connect();
  const { passed, summary } = await run.rounds(async (sentBack) => {
    await run.checkBase();
    const made = await run.loop("attempt", async (input = sentBack) => {
      const claims = [gates.diffNotEmpty, gates.diffMatchesClaims];
      if (!input?.passed) await run.agent("build", { role: "builder", input, output: envelopes.build, gates: claims });
      const checks = await run.check();
      return checks.passed ? run.review() : checks;
    });
    if (!made.passed) return made;
    await run.push();
    const pull = await run.openPull({ draft: true });
    await run.awaitCi();
    return { ...made, summary: `The pull request is ready to read: ${pull.url}` };
  });
  return run.finish({ accepted: passed, reason: summary });
});
