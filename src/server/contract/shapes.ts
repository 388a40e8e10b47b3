import * as z from "zod";
import { time } from "./route.js";

const text = z.string();
const count = z.number();

export const role = z.enum(["owner", "viewer"]);
export const person = z.object({ name: text, role });

export const status = z.enum([
  ...["queued", "running", "waiting", "interrupted", "blocked"],
  ...["accepted", "rejected", "cancelled", "rehearsed"],
] as const);

export const cost = z
  .object({
    usd: count.nullable(),
    tokens: count.nullable(),
    agentCalls: count,
    unpriced: count,
    estimated: z.boolean(),
  })
  .describe("null is unknown, never 0. `unpriced` counts the calls that `usd` leaves out.");

const finding = z.object({
  id: text,
  gate: text,
  blocking: z.boolean(),
  message: text,
  path: text.optional(),
  line: count.optional(),
  evidence: text.optional(),
  test: text.optional(),
  needsWaiver: text.optional(),
  refuted: text.optional().describe("Why the sceptics struck it out"),
  waived: z.object({ actor: text, class: text, reason: text }).optional(),
});

export const runLine = z.object({
  run: text,
  work: text,
  title: text,
  workflow: text,
  status,
  reason: text,
  branch: text.nullable(),
  cost,
  repository: text,
  repositoryName: text,
  createdAt: text,
  updatedAt: text,
  seq: count.describe("Pass it as `before` for the next page"),
});

export const need = runLine.extend({
  findings: z.array(finding),
  approval: z.object({ phase: text, subject: text, shown: text }).nullable(),
  decided: z.boolean().describe("A person has answered, and the queue has yet to take it up"),
  limit: text.nullable(),
});

const phase = z.object({
  key: text,
  name: text,
  lane: z.enum(["agent", "code", "person"]),
  role: text.optional(),
  status: text,
  summary: text,
  startedAt: text,
  endedAt: text.nullable(),
  calls: z.array(
    z.object({
      provider: text,
      model: text.nullable(),
      ending: text.nullable(),
      tokens: count.nullable(),
      usd: count.nullable(),
      contextTokens: count.nullable(),
      contextWindow: count.nullable(),
    }),
  ),
  cost,
});

const ledgerEntry = z.object({
  id: count,
  time,
  kind: z.enum(["status", "move", "decision"]),
  actor: text,
  from: text.nullable(),
  to: text,
  reason: text,
});

export const runPage = need.extend({
  base: text,
  commit: text.nullable(),
  sandbox: text,
  runner: text.nullable().describe("The machine that is executing it, on a shared database"),
  shown: text.nullable(),
  waitsUntil: time.nullable(),
  phases: z.array(phase),
  ledger: z.array(ledgerEntry),
});

const check = z.object({
  name: text,
  command: text,
  status: text,
  flaky: z.array(text).optional(),
  tests: z.object({ passed: count, failed: count, skipped: count }).nullable(),
});

export const phasePage = z.object({
  prompt: text.nullable(),
  steps: z.array(z.object({ id: count, tool: text.nullable(), text, output: text.nullable(), failed: z.boolean() })),
  envelope: z.unknown(),
  checks: z.array(check),
  findings: z.array(finding),
  artifacts: z.array(text),
  logs: z.array(text),
});

const diffLine = z.object({
  kind: z.enum(["hunk", "add", "del", "same"]),
  text,
  old: count.optional(),
  new: count.optional(),
});

export const diff = z.object({
  versions: z.array(z.object({ commit: text, name: text })).describe("The base, then each phase that changed files"),
  from: text,
  to: text,
  cut: z.boolean(),
  findings: z.array(finding),
  files: z.array(
    z.object({ path: text, was: text.nullable(), added: count, removed: count, lines: z.array(diffLine) }),
  ),
});

const receipt = z.object({
  run: text,
  work: text,
  workflow: text,
  title: text,
  cost,
  base: z.object({ commit: text, tree: text }),
  time: text,
  sandbox: text,
  configHash: text,
  missing: z.array(text),
  verified: z.object({ guards: z.array(text), checks: z.array(check), evidence: z.array(text) }),
  asserted: z.object({
    summary: text.nullable(),
    verdicts: z.array(
      z.object({ lens: text, provider: text, verdict: text, summary: text, scores: z.record(text, count.nullable()) }),
    ),
    refuted: z.array(z.object({ message: text, reason: text })),
    remarks: z.array(text),
  }),
  waivers: z.array(
    z.object({ actor: text, class: text, message: text, reason: text, finding: text, scope: text, time: text }),
  ),
  approvals: z.array(z.object({ phase: text, actor: text, time: text })),
});

export const verification = z.discriminatedUnion("verified", [
  z.object({ verified: z.literal(true), receipt }),
  z.object({ verified: z.literal(false), reason: text }),
]);

export const workLine = runLine.extend({ runs: count }).describe("Its latest run, with the cost of all its runs");
export const repository = z.object({ id: text, name: text, path: text });
export const project = z.object({ id: text, name: text, repositories: z.array(repository) });
export const activity = ledgerEntry.extend({ run: text, title: text });

export const candidate = z.object({
  path: text,
  name: text,
  remote: text.nullable(),
  branch: text.nullable(),
  manifests: z.array(text),
  about: text.nullable(),
  imported: z.boolean(),
});

export const pause = z.object({ provider: text, cause: text, message: text, until: time });

export const backlog = z.object({
  folder: text,
  repositoryName: text,
  problems: z.array(text),
  issues: z.array(
    z.object({ id: text, number: count, title: text, status: text, blockers: z.array(count), run: text.nullable() }),
  ),
});

export const merge = z.object({
  run: text,
  title: text,
  repository: text,
  repositoryName: text,
  target: text,
  state: text,
  reason: text,
  trial: text.nullable().describe("The run that last checked it on the target"),
  commit: text.nullable(),
  actor: text,
  queuedAt: text,
  updatedAt: text,
});

const tally = z.object({
  name: text,
  cost,
  concluded: count.describe("Runs that were accepted or rejected"),
  accepted: count,
  firstPass: count.describe("Accepted with no failed phase"),
  catches: z.record(text, count).describe("How often each gate sent work back"),
});

export const usage = z.object({
  total: tally,
  days: z.array(z.object({ start: time, cost })),
  workflows: z.array(tally),
  models: z.array(tally),
});

export const runner = z.object({
  name: text,
  server: z.boolean(),
  runner: z
    .object({ version: text, offers: z.array(text), capacity: count, draining: z.boolean(), seenAt: time })
    .nullable()
    .describe("Null for a process that is not a `jidoka runner`"),
  runs: z.array(runLine),
});

const limit = z
  .int()
  .min(1)
  .max(256)
  .nullable()
  .describe("Null for the default. On a shared database that is no limit");

export const limits = { parallel: limit, perRepository: limit };
