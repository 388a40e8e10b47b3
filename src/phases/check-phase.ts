import { suggest } from "../config/parse.js";
import { JidokaError } from "../core/errors.js";
import type { Finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { repairable, type Report, reportOf, summarise } from "../core/report.js";
import type { CheckSettings } from "../core/settings.js";
import { plural } from "../core/text.js";
import { applyWaivers, type Sifted, type Waiver } from "../core/waivers.js";
import { baseFailures } from "../gates/checks.js";
import { explainUncopied, inspect, type Inspection } from "../gates/inspect.js";
import { describeTests } from "../gates/receipt/markdown.js";
import { trustedKeys } from "../gates/receipt/signers.js";
import { waiversOnBranch } from "../gates/receipt/travelling-waivers.js";
import { waiversFor } from "../ledger/decisions.js";
import type { Execution } from "./execution.js";
import { type Phase, runPhase } from "./phase.js";

export const noChecks = (): JidokaError =>
  new JidokaError("no_checks", {
    message: "No check was found in this repository, so nothing could be proved about a change.",
    next: "Name one in .jidoka/config.yaml, such as:\n  checks:\n    test: make test",
  });

/** Every waiver that could hold for these findings: the ledger's, those given with `--allow`, and the branch's own. */
export async function waiversInForce({ parts, progress }: Execution, findings: Finding[]): Promise<Waiver[]> {
  if (findings.length === 0) return [];
  const { ledger, run, options, repository, config } = parts;
  const allowed = matcher(options.allow);
  const given = { class: "intended" as const, scope: "work" as const, actor: options.actor };
  const inAdvance = findings
    .filter(({ gate, path }) => gate === "protected" && path !== undefined && allowed(path))
    .map(({ id, message }) => {
      const reason = `--allow ${options.allow.join(" ")}`;
      return { ...given, finding: id, message, reason, time: new Date(run.created_at).toISOString() };
    });
  const travelling = options.judgeOnly
    ? await waiversOnBranch(repository, options.base, progress.head, await trustedKeys(ledger, config.trust))
    : [];
  return [...(progress.carried ?? []), ...travelling, ...inAdvance, ...(await waiversFor(ledger, run))];
}

/** Whether a person has waived a finding that had sent the work back. */
export async function waivedSince(execution: Execution, { findings }: Report): Promise<boolean> {
  const open = repairable(findings);
  return applyWaivers(open, await waiversInForce(execution, open)).waived.length > 0;
}

function checksNamed({ parts: { config } }: Execution, names: string[] | undefined): CheckSettings[] {
  if (!names && config.checks.length === 0) throw noChecks();
  const known = config.checks.map(({ name }) => name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown === undefined) return config.checks.filter(({ name }) => names?.includes(name) ?? true);
  const message = `The workflow names an unknown check, "${unknown}".${suggest(unknown, known)}`;
  throw new JidokaError("unknown_check", { message, next: "Add it under checks in .jidoka/config.yaml." });
}

const PASSING = { passed: "passed", skipped: "skipped", failed: "fails, with nothing new to repair" };

const describePass = ({ results }: Inspection) =>
  results.map((each) => `${each.name} ${PASSING[each.status]}${describeTests(each)}`).join(", ") || "the guards passed";

/** The guards, then the named checks (all by default), on the candidate. What was found in the same tree is reused. */
export async function runCheckPhase(execution: Execution, name: string, only?: string[]): Promise<Report> {
  const outdated = (report: Report) => waivedSince(execution, report);
  const spec = { name, lane: "code" as const, input: only, describe: (report: Report) => report, outdated };
  execution.latestReport = await runPhase(execution, spec, async (phase: Phase<{ inspection: Inspection }>) => {
    const { declaredTests, declaredPaths, inspection: latest, joined } = execution.progress;
    const candidate = phase.input;
    const same = [phase.state.inspection, latest].find((each) => each?.tree === candidate.tree);
    // An earlier verdict on this tree stands: asking for other checks does not make it go away.
    const wanted = checksNamed(execution, only && [...new Set([...only, ...(same?.asked ?? [])])]);
    const waiversFor = (findings: Finding[]) => waiversInForce(execution, findings);
    const declared = { tests: declaredTests, paths: declaredPaths };

    const joins = joined?.tree === candidate.tree ? joined.changes : undefined;

    let inspection: Inspection;
    if (same && same.results.length === wanted.length && (same === phase.state.inspection || same.open.length === 0)) {
      const { open, waived } = applyWaivers(same.open, await waiversFor(same.open));
      inspection = { ...same, open, waived: [...same.waived, ...waived] };
    } else inspection = await inspect(phase.gateContext, { candidate, checks: wanted, declared, waiversFor, joins });
    if (repairable(inspection.open).length > 0) await phase.remember({ inspection });
    phase.affect({ inspection, checksAsked: Object.fromEntries(inspection.asked.map((check) => [check, true])) });
    return reportOf(inspection.open, describePass(inspection));
  });
  return execution.latestReport;
}

/** Sets aside the findings that a person has waived. The receipt will list those waivers. */
export async function useWaivers(phase: Phase, findings: Finding[]): Promise<Sifted> {
  const sifted = applyWaivers(findings, await waiversInForce(phase.execution, findings));
  phase.affect({ waivers: Object.fromEntries(sifted.waived.map((each) => [each.finding, each])) });
  return sifted;
}

/** A workflow's own findings as a report. */
export async function runDecision(execution: Execution, name: string, findings: Finding[]): Promise<Report> {
  const outdated = (report: Report) => waivedSince(execution, report);
  const spec = { name, lane: "code" as const, input: findings, describe: (report: Report) => report, outdated };
  execution.latestReport = await runPhase(execution, spec, async (phase) => {
    const { open, waived } = await useWaivers(phase, findings);
    return reportOf(open, waived.length > 0 ? `${plural(waived.length, "finding")} waived` : "nothing found");
  });
  return execution.latestReport;
}

/** Runs the checks on the base, or reads their cached result, so that builders are told what they inherit. */
export function runBasePhase(execution: Execution): Promise<Finding[]> {
  // Whoever made the run may have checked the base already, for many runs at once.
  if (execution.parts.options.start?.inherited?.length === 0) return Promise.resolve([]);
  const describe = (failures: Finding[]) =>
    failures.length > 0 ? `already has ${plural(failures.length, "failure")}: ${summarise(failures)}` : "green";
  const outdated = (failures: Finding[]) => waivedSince(execution, reportOf(failures, ""));
  return runPhase(execution, { name: "base", lane: "code", describe, outdated }, async (phase) => {
    const context = phase.gateContext;
    const failures = await explainUncopied(context, await baseFailures(context, checksNamed(execution, undefined)));
    const inherited = applyWaivers(failures, await waiversInForce(execution, failures)).open;
    phase.affect({ inherited });
    return inherited;
  });
}
