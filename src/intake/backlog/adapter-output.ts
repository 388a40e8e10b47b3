import { messageOf } from "../../core/errors.js";
import { headline } from "../../core/text.js";

const PASSING = /^pass(ed)?$/i;

interface ReportedCheck {
  name?: unknown;
  result?: unknown;
  status?: unknown;
  exit_code?: unknown;
  exitCode?: unknown;
  passed?: unknown;
}

function passes(check: ReportedCheck | null): boolean {
  const signs = [
    ...[check?.result, check?.status].flatMap((word) =>
      word === undefined ? [] : typeof word === "string" && PASSING.test(word),
    ),
    ...[check?.exit_code, check?.exitCode].flatMap((code) => (code === undefined ? [] : code === 0)),
    ...(check?.passed === undefined ? [] : [check.passed === true]),
  ];
  return signs.length > 0 && signs.every(Boolean);
}

/** Why a checker's `checks.json` does not show every check passing, if it does not. */
export function faultInChecks(text: string): string | undefined {
  let report: { checks?: unknown; allPassed?: unknown } | null;
  try {
    report = JSON.parse(text) as typeof report;
  } catch (error) {
    return `its report is not JSON: ${messageOf(error)}`;
  }
  const checks = [report, report?.checks].find((each) => Array.isArray(each)) as ReportedCheck[] | undefined;
  const failing = (checks ?? [])
    .filter((check) => !passes(check))
    .map((check) => (typeof check?.name === "string" ? check.name : "a check"));
  if (failing.length > 0) return `${headline(failing.join(", "), 2000)} did not pass`;
  return (report?.allPassed ?? Boolean(checks?.length)) === true
    ? undefined
    : "its report does not say that all passed";
}

/** Why a reviewer's `review.md` is not a pass with no blocking finding, if it is not. */
export function faultInReview(text: string): string | undefined {
  const sections = text
    .replaceAll("*", "")
    .split(/^(?:#+ )?((?:NON[_ -])?BLOCKING[_ ]FINDINGS|VERDICT|[A-Z]+(?:_[A-Z]+)+) ?(?::|\r?$)/m);
  const under = (key: RegExp) => sections.filter((_, index) => index % 2 === 0 && key.test(sections[index - 1] ?? ""));
  const blocking = under(/^BLOCKING/)
    .map((body) => body.replace(/\s+/g, " ").trim())
    .filter((body) => !/^(- )?(none|no|n\/a|0|\[\])?\.?$/i.test(body));
  if (blocking.length > 0) return headline(blocking.join(" "), 2000);
  const verdicts = under(/^VERDICT$/).map((body) => headline(body));
  if (verdicts.length === 0) return "it gave no VERDICT";
  const other = verdicts.find((verdict) => verdict !== "PASS");
  return other === undefined ? undefined : `its verdict is ${other || "empty"}`;
}
