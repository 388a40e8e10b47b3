import type { AgentEnding } from "../core/agent-events.js";
import type { Exit } from "./translator.js";

const NO_CREDIT =
  /insufficient[_ ](quota|credits?|balance|funds)|credit balance is too low|out of credits|check your plan and billing|^quota exceeded\./i;
const NO_LOGIN =
  /not logged in|(invalid|incorrect|no|missing)[_ ](x-)?api[_ -]key|api key (is )?(not valid|missing)|missing environment variable|unauthori[sz]ed|unauthenticated|authentication[_ ](failed|error|required)|token (has been revoked|has expired|could not be refreshed)/i;
const QUOTA =
  /usage[_ ]limit|hit your [\w -]{0,30}limit|(daily|weekly|monthly) (quota|limit)|exhausted your|quota (exceeded|reached)|RESOURCE_EXHAUSTED.{0,200}Resets in/i;
const TOO_LONG =
  /prompt is too long|context[_ ](window|length)|input token count.{0,40}exceeds|input exceeds the maximum length/i;
const TRANSIENT =
  /overloaded|at capacity|high demand|too many requests|rate[_ ]limit|unavailable|connection (error|failed|refused|reset)|unable to connect|cannot connect|stream disconnected|error sending request|fetch failed|timed out|ECONNRESET|ECONNREFUSED/i;
const EXITED = "The agent exited with code";
const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** When a limit ends, if the error gives an epoch or a duration. A clock time with no zone is not trusted. */
function resetIn(message: string, now: number): number | null {
  const epoch = /(?:resets_at\\?"\s*:\s*|limit reached\|)(\d{10})\b/.exec(message)?.[1];
  if (epoch) return Number(epoch) * 1000;
  const wait = /(?:resets?|try again|retry) (?:in|after) ~?((?:\d{1,6}(?:\.\d{1,9})? ?[dhms][a-z]{0,12} ?){1,4})/i.exec(
    message,
  );
  const parts = [...(wait?.[1] ?? "").toLowerCase().matchAll(/([\d.]+) ?(ms|[dhms])/g)];
  if (parts.length === 0) return null;
  return Math.round(parts.reduce((at, [, amount, unit = ""]) => at + Number(amount) * (UNIT_MS[unit] ?? 1), now));
}

/** Sorts an error that the CLI itself reported. It must never be given what the agent wrote or a tool printed. */
export function failure(message: string, status: number | null, now: number): AgentEnding {
  if (status === 401 || status === 402 || NO_CREDIT.test(message)) return { kind: "auth", message };
  if (QUOTA.test(message)) return { kind: "quota", message, resetsAt: resetIn(message, now) };
  if (status === 403 || NO_LOGIN.test(message)) return { kind: "auth", message };
  if (TOO_LONG.test(message)) return { kind: "context-full", message };
  const transient = status === 408 || status === 429 || (status ?? 0) >= 500 || TRANSIENT.test(message);
  return { kind: transient ? "overloaded" : "failed", message };
}

/** The HTTP status in an error that quotes one. */
export function statusIn(message: string): number | null {
  const status = /(?:^|status:? |API Error: |error \()([45]\d\d)\b/i.exec(message)?.[1];
  return status ? Number(status) : null;
}

/** One line in a vendor's own words, with no envelope after it. */
const LIMIT_NOTICE =
  /^(You['’]ve (hit|reached) your [\w -]{0,30}limit|Claude (AI )?usage limit reached|(5-hour|Session|Weekly|Usage) limit reached)( ?[·∙|.][^\n{}]{0,240})?$/;

function limitNotice(text: string, now: number): AgentEnding | undefined {
  const message = text.trim();
  return LIMIT_NOTICE.test(message) ? { kind: "quota", message, resetsAt: resetIn(message, now) } : undefined;
}

/** The ending of a call whose closing event reported success. */
export function answer(text: string, exit: Exit, now: number): AgentEnding {
  if (exit.code !== 0 || !text.trim()) return limitNotice(text, now) ?? unfinished(exit, now);
  return limitNotice(text, now) ?? { kind: "answered", text };
}

/** The ending of a call with no answer, no closing event, or an exit code that contradicts it. */
export function unfinished({ code, stdout, stderr }: Exit, now: number): AgentEnding {
  const message = `${EXITED} ${code} ${code === 0 ? "and gave no answer" : "before it had finished"}.`;
  return (
    limitNotice(stdout + stderr, now) ?? {
      kind: "failed",
      message: `${message}\n${stderr.trim() || stdout.trim()}`.trim(),
    }
  );
}

/** Whether an ending is one of `unfinished`, and so not the CLI's own account of a failure. */
export const isUnexplained = (ending: AgentEnding): ending is AgentEnding & { kind: "failed" } =>
  ending.kind === "failed" && ending.message.startsWith(EXITED);

export const unknownConversation = (message: string): AgentEnding => ({
  kind: "unknown-conversation",
  message: message.trim(),
});
