import type { Finding } from "../core/findings.js";
import { describeCost, type Result, settle } from "../core/result.js";
import { inert, oneLine, table, type Terminal, TONES } from "./terminal.js";

const FINDINGS_SHOWN = 12;

/** What a person would type next, and why. */
export function nextSteps({
  run,
  work,
  workflow,
  status,
  branch,
  commit,
  findings,
  wait,
  error,
  limit,
  reason,
}: Result): string[][] {
  const [open] = findings.filter(({ blocking }) => blocking);
  const waive = open ? [[`jidoka waive ${run} ${open.id} --class intended --reason "…"`, "accept a finding"]] : [];
  const diff = commit ? [[`jidoka diff ${run}`, "read the change"]] : [];
  const resume = [`jidoka resume ${run}`, "go on"];
  const revise = [`jidoka revise ${run} "…"`, "answer, or say what to change"];
  const retry = [`jidoka retry ${work}`, "start again"];
  if (workflow === "check") return waive;
  if (error)
    return [
      [resume[0] ?? "", "go on, once that is mended"],
      [retry[0] ?? "", "start again with a changed config"],
    ];
  if (limit === "budget")
    return [...diff, [/jidoka resume .*$/.exec(reason)?.[0] ?? `jidoka resume ${run}`, "spend more"]];
  if (limit) return [[resume[0] ?? "", limit === "login" ? "go on, once the login or credit is mended" : "try again"]];
  if (wait?.for === "approval") {
    const yes = [`jidoka approve ${run} --shown ${wait.subject}`, "say yes"];
    return [...diff, yes, [`jidoka reject ${run} --reason "…"`, "say no"], ...waive, resume];
  }
  if (wait?.for === "waiver") return [...diff, ...waive, resume];
  if (status === "accepted" && (workflow === "pr" || workflow === "ship")) return diff;
  if (status === "accepted")
    return branch
      ? [...diff, [`jidoka verify ${branch}`, "read the receipt"], [`git merge ${branch}`, "take it"]]
      : [[`jidoka show ${run}`, "read what it left"]];
  if (status === "interrupted" || status === "waiting") return [resume];
  if (status === "blocked")
    return [...diff, ...waive, revise, [resume[0] ?? "", "go on after a waiver, or if a step broke off"]];
  if (status === "rejected") return [[`jidoka logs ${run}`, "see what happened"], ...diff, revise, retry];
  if (status === "cancelled") return [...diff, retry];
  return status === "rehearsed" ? [] : [[`jidoka logs ${run} -f`, "follow it"]];
}

export function findingLines(terminal: Terminal, findings: Finding[], most = FINDINGS_SHOWN): string[] {
  const lines = findings.slice(0, most).map(({ id, gate, blocking, message, path, line, needsWaiver }) => {
    const place = path && !message.includes(path) ? ` (${path}${line ? `:${line}` : ""})` : "";
    const text = oneLine(`${message}${place}${needsWaiver ? `. ${needsWaiver}` : ""}`);
    return `  ${terminal.paint(blocking ? "red" : "dim", blocking ? "✗" : "·")} ${terminal.paint("dim", `${id} ${oneLine(gate)}`)} ${text}`;
  });
  return findings.length > most ? [...lines, `  … and ${findings.length - most} more`] : lines;
}

/** Text for a person to read, set apart from jidoka's own words. */
export const quoted = (text: string): string => inert(text).replace(/^/gm, "  │ ");

/** The last lines of a run: what happened, and what to type next. */
export function endingLines(terminal: Terminal, result: Result, allFindings = false): string[] {
  const { banner, tone } = settle(result);
  const { reason, branch, wait, findings, cost, sandbox } = result;
  const facts = [
    ...(branch ? [["branch", branch]] : []),
    ["run", result.run],
    ["cost", describeCost(cost)],
    ["sandbox", sandbox],
    ...result.missing.map((proof) => ["not proved", oneLine(proof)]),
    ...(wait?.for === "time" ? [["goes on", new Date(wait.until).toLocaleString()]] : []),
  ];
  const steps = table(nextSteps(result).map(([command = "", why]) => [command, `# ${why}`]));
  const shown = wait?.for === "approval" ? wait.shown : result.shown;
  return [
    ...(shown ? ["", quoted(shown)] : []),
    "",
    `${terminal.paint("bold", terminal.paint(TONES[tone], banner))}  ${inert(reason)}`,
    ...findingLines(terminal, findings, allFindings ? Infinity : undefined),
    ...table(facts).map((line) => `  ${terminal.paint("dim", line)}`),
    ...(steps.length > 0 ? ["", "Next:", ...steps.map((line) => `  ${line}`)] : []),
  ];
}
