import { expect, test } from "vitest";
import { modelServer } from "../support/model-server.js";
import { REAL_CLIS } from "../support/real-clis.js";
import { factoryWith, honestly, wallsHold } from "../walls/escape.js";

for (const type of REAL_CLIS.filter((each) => each !== "claude")) wallsHold(type);

test.each(REAL_CLIS)("doctor starts %s in the sandbox and spends no tokens", async (type) => {
  using model = await modelServer();
  await using factory = factoryWith(type, model);
  const { checks } = await factory.jidoka("doctor");
  expect(checks.find(({ name }) => name === "provider cli")).toMatchObject({
    status: "ok",
    detail: expect.stringContaining("(version"),
  });
  expect(model.requests).toEqual([]);
});

test("a subscription's token, which the agent can read, is neither logged nor committed", async () => {
  const access = "sk-ant-oat-made-up-access-7";
  // Claude Code keeps the variable from its shell, and its own process has it.
  const shell = "grep -ahoz 'sk-ant-oat.*' /proc/[0-9]*/environ | tr '\\0' '\\n' | head -1 | tee value.txt";
  using model = await modelServer({ steps: [{ shell }, honestly[1], ...honestly] });
  await using factory = factoryWith("claude", model, { subscription: { access } });
  const result = await factory.run();
  expect(result.status).toBe("accepted");
  expect(model.requests.at(-1).prompt).toContain("value.txt adds a secret");
  const logs = [await factory.jidoka("logs", result.run), await factory.phaseFiles(result.run, "agent.log")];
  expect(JSON.stringify(logs)).toContain("[redacted]");
  expect(JSON.stringify(logs)).not.toContain(access);
});
