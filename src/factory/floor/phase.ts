import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { JidokaError } from "../../core/errors.js";
import type { RunEventBody } from "../../core/events.js";
import type { Finding } from "../../core/findings.js";
import { clip } from "../../core/text.js";
import { waiversFor } from "../../ledger/decisions.js";
import type { PhaseRow } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import { getDocument } from "../../ledger/store.js";
import { type Outcome, phaseFolder } from "../../phases/phase.js";
import type { Factory } from "../factory.js";
import { readableFolder } from "../run-files.js";
import { withWaivers } from "./run.js";

const PROMPT_SHOWN = 200_000;
const FILE_SHOWN = 16 << 20;

export const outcomeOf = ({ outcome }: Pick<PhaseRow, "outcome">): Outcome =>
  outcome === null ? { effects: {}, value: undefined } : (JSON.parse(outcome) as Outcome);

/** What a phase's gates found, with what the sceptics struck out. */
export function findingsIn(outcome: Outcome): (Finding & { refuted?: string })[] {
  const { findings } = Object("failure" in outcome ? outcome.failure.report : outcome.value) as { findings?: unknown };
  // A workflow's code phase may return anything under that name.
  const found = Array.isArray(findings) ? (findings as (Finding | null)[]) : [];
  return [
    ...found.filter((each): each is Finding => typeof each?.gate === "string" && typeof each.message === "string"),
    ...(outcome.effects.review?.refuted.map(({ finding, reason }) => ({ ...finding, refuted: reason })) ?? []),
  ];
}

async function open(factory: Factory, run: RunRow, key: string) {
  const row = await factory.ledger
    .selectFrom("phases")
    .selectAll()
    .where("run", "=", run.id)
    .where("key", "=", key)
    .executeTakeFirst();
  if (!row) throw new JidokaError("unknown_phase", { message: `Run ${run.id} has no phase "${key}".` });
  const folder = await readableFolder(factory, run.id, phaseFolder("", row));
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  const files = entries.filter((entry) => entry.isFile()).map(({ name }) => name);
  const outcome = outcomeOf(row);
  return { folder, files, outcome, artifacts: new Map(Object.entries(outcome.effects.artifacts ?? {})) };
}

/** What the agent said and did, with each tool's output beside its call. */
async function stepsOf({ ledger }: Factory, run: string, key: string) {
  const rows = await ledger
    .selectFrom("events")
    .select(["id", "body"])
    .where("run", "=", run)
    .where("phase", "=", key)
    .orderBy("id")
    .execute();
  const steps: { id: number; tool: string | null; text: string; output: string | null; failed: boolean }[] = [];
  const calls = new Map<string, (typeof steps)[number]>();
  for (const { id, body } of rows) {
    const stored = JSON.parse(body) as RunEventBody;
    const event = stored.type === "agent" ? stored.event : stored;
    const step = { id, tool: null, output: null, failed: false };
    if (event.type === "text" || event.type === "notice") steps.push({ ...step, text: event.text });
    if (event.type === "tool-started") {
      const call = { ...step, tool: event.tool, text: event.summary };
      steps.push(call);
      calls.set(event.id, call);
    }
    if (event.type === "tool-ended")
      Object.assign(calls.get(event.id) ?? {}, { output: event.output, failed: event.failed });
  }
  return steps;
}

export async function phasePage(factory: Factory, run: RunRow, { key }: { key: string }) {
  const { folder, files, outcome, artifacts } = await open(factory, run, key);
  const prompt = files.includes("prompt.md") ? await readFile(join(folder, "prompt.md"), "utf8") : null;
  const { envelope = null } = Object("value" in outcome ? outcome.value : {}) as { envelope?: unknown };
  return {
    envelope,
    prompt: prompt && clip(factory.redactor.text(prompt), PROMPT_SHOWN),
    steps: await stepsOf(factory, run.id, key),
    checks: outcome.effects.inspection?.results ?? [],
    findings: withWaivers(findingsIn(outcome), await waiversFor(factory.ledger, run)),
    artifacts: [...artifacts.keys()],
    logs: files.filter((name) => name.endsWith(".log")),
  };
}

/** Only a name that the phase lists is ever opened, and an artefact is read from the ledger, so no path leads outside. */
export async function fileOf(
  factory: Factory,
  run: RunRow,
  asked: { key: string; kind: "log" | "artifact"; name: string },
) {
  const { key, kind, name } = asked;
  const { folder, files, artifacts } = await open(factory, run, key);
  const artifact = kind === "artifact" && artifacts.get(name);
  if (artifact) return { text: await getDocument(factory.ledger, artifact.hash), cut: false };
  if (kind !== "log" || !name.endsWith(".log") || !files.includes(name))
    throw new JidokaError("unknown_file", { message: `The phase "${key}" has no ${kind} "${name}".` });
  const bytes = await readFile(join(folder, name));
  return { text: stripVTControlCharacters(bytes.subarray(-FILE_SHOWN).toString()), cut: bytes.length > FILE_SHOWN };
}
