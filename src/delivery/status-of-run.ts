import { messageOf } from "../core/errors.js";
import type { Stop } from "../core/result.js";
import type { Execution } from "../phases/execution.js";

const status = () => import("./status.js");

/** An execution with its status comment kept current. A comment that cannot be written never stops the work. */
export async function withStatusComment(execution: Execution, work: () => Promise<Stop>): Promise<Stop> {
  const { options, journal, signal } = execution.parts;
  if (options.rehearse) return work();
  const mention = (error: unknown) =>
    void journal.emit(null, { type: "notice", text: `The status comment is behind: ${messageOf(error)}` });
  const withdrawn = options.thread && (await (await status()).begin(execution, options.thread.number).catch(mention));
  const stop = withdrawn ?? (await work());
  const number = options.thread?.number ?? execution.progress.delivery?.pull?.number;
  if (number !== undefined && !signal.aborted) await (await status()).show(execution, number, stop).catch(mention);
  return stop;
}
