import { settle } from "../../core/result.js";
import { rehearse } from "../../factory/rehearsal/rehearse.js";
import type { Order, Plan } from "../../factory/submit.js";
import { findingLines } from "../ending.js";
import { mark } from "../live.js";
import type { Session } from "../session.js";
import { indent, inert, oneLine, TONES } from "../terminal.js";

/** Prints each phase of a rehearsal with its prompt, and gives the exit code. */
export async function showRehearsal(session: Session, plan: Plan, order: Order): Promise<number> {
  const { out, err, signal } = session;
  for (const note of plan.notes) err.line(err.paint("dim", oneLine(note)));
  const rehearsal = await rehearse(await session.factory(), plan, order, { signal });
  const { exitCode, banner, tone } = settle(rehearsal);
  session.print(rehearsal, () => [
    ...rehearsal.phases.flatMap(({ key, lane, role, status, summary, prompt, notices }) => [
      `${mark(out, status)} ${out.paint("bold", oneLine(key))} (${role ?? lane})  ${oneLine(summary)}`.trimEnd(),
      ...(prompt ? [indent(inert(prompt).replace(/^$/gm, " "), "  │ ")] : []),
      ...notices.map((notice) => `  ${out.paint("yellow", oneLine(notice))}`),
    ]),
    "",
    `${out.paint("bold", out.paint(TONES[tone], banner))}  ${inert(rehearsal.reason)}`,
    ...findingLines(out, rehearsal.findings),
    out.paint("dim", "  Stand-ins answered for agents, checks and people, so nothing was built or proved."),
  ]);
  return exitCode;
}
