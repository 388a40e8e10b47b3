import { type Finding, finding } from "../core/findings.js";
import { type Change, readChanges, type Snapshot } from "../workspace/trees.js";
import type { GateContext } from "./context.js";
import { protectedEdits } from "./protected.js";
import { addedSecrets } from "./secrets.js";
import type { TestReading } from "./tamper/read-tests.js";
import { mayHoldTests } from "./tamper/test-files.js";

/** Above the reader's own limit, so that it is the reader that words most refusals. */
const LOADING_LIMIT = 16 << 20;

async function readTests({ repository }: GateContext, changes: Change[]): Promise<TestReading> {
  const concerned = changes.filter(({ path }) => mayHoldTests(path));
  if (concerned.length === 0) return { findings: [], tests: [], unread: [] };
  const [{ files, tooLarge }, { readTestChanges }] = await Promise.all([
    readChanges(repository.git, concerned, LOADING_LIMIT),
    import("./tamper/read-tests.js"),
  ]);
  const reading = await readTestChanges(files);
  for (const { path, before, after } of tooLarge) {
    reading.unread.push({ path, reason: "it is larger than 16 MB" });
    const message = `${path} changed and is too large to read for tests`;
    if (before) reading.findings.push(finding({ gate: "tamper", path, message, key: JSON.stringify(after) }));
  }
  return reading;
}

/** The gates that take milliseconds and apply to every change, so that a cheat costs no check and no review. */
export async function runGuards(context: GateContext, candidate: Snapshot, changes: Change[]) {
  const [edits, { findings, tests, unread }, secrets] = await Promise.all([
    protectedEdits(context, candidate, changes),
    readTests(context, changes),
    addedSecrets(context, changes),
  ]);
  const missing = unread.map(({ path, reason }) => `${path} was not read for tests: ${reason}`);
  return {
    findings: [...secrets.findings, ...edits, ...findings] as Finding[],
    tests,
    missing: [...missing, ...secrets.missing],
  };
}
