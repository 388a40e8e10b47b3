import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Finding, finding } from "../core/findings.js";
import { repairable } from "../core/report.js";
import type { CheckSettings } from "../core/settings.js";
import { clip } from "../core/text.js";
import { applyWaivers, type Sifted, type Waiver } from "../core/waivers.js";
import type { Snapshot } from "../workspace/trees.js";
import { SetupFailed } from "../workspace/workspaces.js";
import { type Candidate, type Checked, runChecks } from "./checks.js";
import type { GateContext } from "./context.js";
import { type Declarations, markDeclared } from "./declarations.js";
import { runGuards } from "./guards.js";

/** What the gates found in one tree. A new tree voids it. */
export interface Inspection extends Omit<Checked, "findings">, Sifted {
  tree: string;
  /** The checks that were asked for. `results` is empty if a guard stopped the candidate before them. */
  asked: string[];
}

export interface InspectionRequest extends Pick<Candidate, "joins"> {
  candidate: Snapshot;
  checks: CheckSettings[];
  declared: Declarations;
  /** The waivers that hold for these findings. */
  waiversFor(findings: Finding[]): Promise<Waiver[]>;
}

/** A failure that comes from a missing `.env` must not be charged to the builder in silence. */
export async function explainUncopied({ repository, config }: GateContext, findings: Finding[]): Promise<Finding[]> {
  if (!findings.some(({ gate }) => gate === "checks")) return findings;
  const names = readdirSync(repository.root).filter((name) => /^\.env(\.|$)/.test(name) && !config.copy.includes(name));
  const ignored = names.length > 0 && (await repository.git.maybe(["check-ignore", "--", ...names]));
  if (!ignored) return findings;
  const hint = `workspaces lack the ignored ${ignored.replaceAll("\n", ", ")}; if the check needs it, list it under copy`;
  return findings.map((each) => (each.gate === "checks" ? { ...each, message: `${each.message} (${hint})` } : each));
}

async function check(context: GateContext, checks: CheckSettings[], candidate: Candidate): Promise<Checked> {
  try {
    const checked = await runChecks(context, checks, candidate);
    return { ...checked, findings: await explainUncopied(context, checked.findings) };
  } catch (error) {
    if (!(error instanceof SetupFailed)) throw error;
    // If setup fails on the base too, this throws: the environment is at fault, and not the change.
    const logFile = join(context.folder, "setup.base.log");
    (await context.workspaces.open({ snapshot: context.base, logFile }))[Symbol.dispose]();
    const message = `Setup (${context.config.setup}) works on the base and fails on this change`;
    // No check can run, so a waiver must not hold for any other tree.
    const key = candidate.snapshot.tree;
    const failure = finding({ gate: "setup", key, message, evidence: clip(error.result.output, 8000) });
    return { results: [], findings: [failure], evidence: [], missing: ["Setup fails, so no check was run"] };
  }
}

/** Every gate that needs no agent, cheapest first. */
export async function inspect(context: GateContext, request: InspectionRequest): Promise<Inspection> {
  const { candidate: snapshot, checks, declared } = request;
  const sift = async (all: Finding[]) => applyWaivers(markDeclared(all, declared), await request.waiversFor(all));
  const about = { tree: snapshot.tree, asked: checks.map(({ name }) => name) };

  const changes = await context.repository.changes(context.base, snapshot);
  const guards = await runGuards(context, snapshot, changes);
  const guarded = await sift(guards.findings);
  if (checks.length === 0 || repairable(guarded.open).length > 0) {
    return { ...about, ...guarded, results: [], evidence: [], missing: guards.missing };
  }

  const candidate = { snapshot, changes, tests: guards.tests, named: guards.findings, joins: request.joins };
  const { findings, missing, ...checked } = await check(context, checks, candidate);
  const sifted = await sift([...guards.findings, ...findings]);
  return { ...about, ...checked, ...sifted, missing: [...guards.missing, ...missing] };
}
