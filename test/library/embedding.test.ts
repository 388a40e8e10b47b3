import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { ACCEPT, createFactory, workflow } from "./support.js";

const ASKING = `await run.loop("round", async () => void (await run.approve("go", { show: "this" })));
  await run.agent("build", { role: "builder" });${ACCEPT}`;

test("a program submits, follows events, decides and gets the result", async () => {
  await using site = testFactory({ agents: { builder: "mkdir -p .ci; echo x > .ci/run; say" } });
  site.write(workflow("asking", ASKING));
  await using factory = await createFactory({ cwd: site.repo, env: site.env });
  await expect(factory.submit({ task: "x", workflow: "nope" })).rejects.toMatchObject({ code: "unknown_workflow" });

  const run = await factory.submit({ task: "Edit CI", workflow: "asking" });
  expect(await run.result()).toMatchObject({ status: "waiting", wait: { phase: "go", shown: "this" } });
  await expect(run.reject({ reason: "" })).rejects.toMatchObject({ code: "bad_usage" });
  await run.reject({ reason: "not yet" });
  expect((await run.result()).status).toBe("waiting");
  await run.approve({ actor: "the release bot" });
  const { findings } = await run.result();
  await run.waive(findings[0].id, { class: "intended", reason: "asked for" });

  const seen = [];
  for await (const event of (await factory.run(run.id.slice(0, 6))).events()) seen.push(event);
  const decisions = seen.filter(({ type }) => type === "decision");
  expect(decisions.map(({ kind }) => kind)).toEqual(["rejection", "approval", "waiver"]);
  expect(decisions[1].actor).toBe("the release bot");
  expect(seen.at(-1)).toMatchObject({ type: "status", to: "accepted" });
  expect(site.git("show", `${(await run.result()).branch}:.ci/run`)).toBe("x");
});

test("closing interrupts a run, which another factory can resume or cancel", async () => {
  await using site = testFactory({ agents: { builder: "sleep 600" } });
  site.write(workflow("slow", `await run.agent("build", { role: "builder" });${ACCEPT}`));
  const untilAgent = async (run, times) => {
    for await (const { type } of run.events()) if (type === "phase-started" && --times === 0) return;
  };
  const first = await createFactory({ cwd: site.repo, env: site.env });
  const run = await first.submit({ task: "x", workflow: "slow" });
  await untilAgent(run, 1);
  const [result] = await Promise.all([run.result(), first.close()]);
  expect(result.status).toBe("interrupted");
  await expect(first.submit("more")).rejects.toThrow("closed");

  await using second = await createFactory({ cwd: site.repo, env: site.env });
  const again = await second.run(run.id);
  await again.resume();
  await untilAgent(again, 2);
  await again.cancel();
  expect((await again.result()).status).toBe("cancelled");
});
