import { expect } from "vitest";
import { SUPPORT } from "../../src/agents/support.js";
import { testFactory } from "../support/factory.js";
import { modelServer } from "../support/model-server.js";
import { realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

const success = (fields = {}) => ({ say: { status: "success", summary: "Done", ...fields } });
const handOff = (name, content = "Written.\n") => ({ write: `/artifacts/${name}`, content });
const FIX = { shell: "echo fixed > value.txt" };
const BUILT = success({ changedFiles: ["value.txt"] });
const PASS = success({ verdict: "pass", faults: [], scores: { task: 5, tests: 5, scope: 5 }, findings: [] });

function factoryOn(type, model, config = {}) {
  const { files, env, provider, role } = realCli(type, model);
  const it = testFactory({ env, config: { providers: { real: provider }, defaults: role, ...config } });
  writeFiles(it.home, files);
  return it;
}

export async function sdlcEndsInABranch(type) {
  using model = await modelServer(
    { match: "You are the planner", steps: [handOff("plan.md"), success({ artifacts: ["/artifacts/plan.md"] })] },
    { match: "You are the builder", steps: [FIX, BUILT] },
    { match: "You are the documenter", steps: [{ write: "/workspace/README.md", content: "Fixed.\n" }, success()] },
    { match: "You are an independent reviewer", steps: [PASS] },
  );
  await using it = factoryOn(type, model);
  const { run, wait, stderr } = await it.run("-w", "sdlc", "Fix the value");
  expect(wait?.shown, stderr).toContain("Written.");
  await it.jidoka("approve", run);
  const result = await it.jidoka("resume", run);
  expect(result.status, result.stderr).toBe("accepted");
  expect(it.git("diff", "--name-only", "main", result.branch)).toBe("README.md\nvalue.txt");
}

export async function sprintCloses(type) {
  const documents = [handOff("02-requirements.md"), handOff("03-blueprint.md"), handOff("04-acceptance.md", "AC-1")];
  const scribble = { write: "/workspace/scribble.txt", content: "Mine.\n" };
  const criteria = [{ id: "AC-1", verdict: "pass", command: "grep fixed value.txt", output: "fixed" }];
  using model = await modelServer(
    { match: "Judge 05", steps: [PASS] },
    { match: "You are the architect", steps: [scribble, ...documents, success()] },
    { match: "Build nothing yet", steps: [handOff("05-build-plan.md"), success({ files: ["value.txt"] })] },
    { match: "You are the builder", steps: [FIX, handOff("06-build-results.md"), BUILT] },
    { match: "You are QA", steps: [scribble, handOff("07-qa-report.md"), success({ criteria })] },
    { match: "You are the auditor", steps: [handOff("08-audit.md"), PASS] },
  );
  await using it = factoryOn(type, model);
  const result = await it.run("-w", "sprint", "Fix the value");
  expect(result, result.stderr).toMatchObject({ status: "accepted", cost: { agentCalls: 6 } });
  expect(it.git("diff", "--name-only", "main", result.branch)).toBe("value.txt");
}

const CHECKPOINT = "Done: half.txt. Learnt: little. Remaining: value.txt.";
const ASKED = { match: "Done, Learnt, Remaining", steps: [{ say: CHECKPOINT }] };

/** Steps that take a conversation to `context` tokens. A hook refuses the write; otherwise the CLI is stopped. */
function filling(type, context) {
  // A scripted model is quick enough to reach the hook before jidoka has read the size, so it waits for that.
  const late = [
    { shell: "true", context },
    { shell: 'until [ -s "$HOME/.jidoka/hooks/context-full" ]; do sleep 0.05; done', context },
    { write: "/workspace/late.txt", content: "x", context },
    { say: "I stop." },
  ];
  if (SUPPORT[type].hook) return late;
  // The size of a step is reported after its tool has ended, so it counts from the next one.
  return [{ shell: "true", context }, { shell: "true", context }, { hang: true }];
}

export async function goesOnFromACheckpoint(type) {
  using model = await modelServer(
    ASKED,
    { match: "left this checkpoint", steps: [FIX, success({ changedFiles: ["half.txt", "value.txt"] })] },
    {
      steps: [{ write: "/workspace/half.txt", content: "Half.\n" }, ...filling(type, 140_000)],
    },
  );
  await using it = factoryOn(type, model, { limits: { attempts: 1, agentTimeout: "100s" } });
  const result = await it.run("-w", "build-test", "Fix the value");
  expect(result, result.stderr).toMatchObject({ status: "accepted", cost: { agentCalls: 3 } });
  expect(it.git("diff", "--name-only", "main", result.branch)).toBe("half.txt\nvalue.txt");
  const afresh = model.requests.find(({ prompt }) => prompt.includes(CHECKPOINT));
  expect(afresh).toMatchObject({ results: [], prompt: expect.stringContaining("Fix the value") });
}

export async function failsAfterTheLastCheckpoint(type) {
  using model = await modelServer(ASKED, { each: true, steps: filling(type, 9200) });
  const config = { limits: { checkpoints: 1 }, roles: { builder: { contextBudget: 10_000 } } };
  await using it = factoryOn(type, model, config);
  const result = await it.run("-w", "build", "Fix the value");
  expect(result, result.stderr).toMatchObject({ status: "rejected", commit: null, cost: { agentCalls: 3 } });
  expect(result.reason).toContain("budget of 10000");
}
