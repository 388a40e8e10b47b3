import { type Result, settle } from "../core/result.js";
import { actorFor } from "../factory/decide.js";
import type { Equipment } from "../factory/equipment.js";
import { drive } from "../factory/execute.js";
import { type Order, type Plan, submit } from "../factory/submit.js";
import type { RunRow } from "../ledger/runs.js";
import type { Ask } from "../phases/execution.js";
import { endingLines, quoted } from "./ending.js";
import { LiveView } from "./live.js";
import type { Session } from "./session.js";
import { oneLine } from "./terminal.js";

function askAtTerminal(session: Session, view: LiveView, run: RunRow): Ask {
  return async ({ phase, shown, signal }) => {
    view[Symbol.dispose]();
    session.err.line(`\n${quoted(shown)}\n`);
    const { createInterface } = await import("node:readline/promises");
    const lines = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<undefined>((resolve) => lines.once("close", () => resolve(undefined)));
    // Ctrl-C and Ctrl-D leave the question for later.
    const ask = async (question: string) => {
      const answer = await Promise.race([lines.question(question, { signal }).catch(() => undefined), closed]);
      if (answer === undefined) session.err.line();
      return answer ?? "";
    };
    try {
      const answer = (await ask(`Approve "${oneLine(phase)}"? [y]es, [n]o, or Enter to decide later: `)).trim();
      const approved = /^y(es)?$/i.test(answer);
      const reason = /^no?$/i.test(answer) ? (await ask("Why not? ")).trim() : "";
      return approved || reason ? { approved, reason, actor: await actorFor(await session.factory(), run) } : undefined;
    } finally {
      lines.close();
    }
  };
}

/** Takes a run that this process owns to its stop, showing it live. */
export async function watch(session: Session, run: RunRow, equipment?: Equipment): Promise<Result> {
  using view = new LiveView(session.err);
  const ask = session.err.interactive && process.stdin.isTTY ? askAtTerminal(session, view, run) : undefined;
  return await drive(await session.factory(), run, { signal: session.signal, onEvent: view.hear, ask, equipment });
}

export function announce({ err }: Session, run: RunRow, notes: string[]): void {
  err.line(
    `${err.paint("bold", oneLine(run.title))} ${err.paint("dim", `run ${run.id}, base ${run.base.slice(0, 8)}`)}`,
  );
  for (const note of notes) err.line(err.paint("dim", `  ${oneLine(note)}`));
}

/** Submits an order and watches its run. */
export async function carryOut(session: Session, { plan, order }: { plan: Plan; order: Order }): Promise<Result> {
  const run = await submit(await session.factory(), plan, order);
  announce(session, run, plan.notes);
  return watch(session, run, plan.equipment);
}

/** Prints how a run ended, and gives the exit code that goes with it. */
export function conclude(session: Session, result: Result, more: object = {}): number {
  session.print({ ...result, ...more }, () => endingLines(session.out, result));
  return settle(result).exitCode;
}
