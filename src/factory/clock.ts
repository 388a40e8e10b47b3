import type { RunRow } from "../ledger/runs.js";
import type { Factory } from "./factory.js";

/** Machines that share a ledger may differ by this much. */
const SLACK_MS = 2000;

/** Whether the clock has been set back since the run last changed. Its wait would then be longer by as much. */
export const isFromTheFuture = ({ updated_at }: RunRow): boolean => updated_at > Date.now() + SLACK_MS;

/** Starts the waits of such runs again from now, each as long as it was meant to be. */
export async function followClockBack({ ledger }: Factory): Promise<void> {
  const now = Date.now();
  const ahead = await ledger
    .selectFrom("runs")
    .select(["id", "epoch", "wake_at", "updated_at"])
    .where("updated_at", ">", now + SLACK_MS)
    .where((row) => row.or([row("wake_at", "is not", null), row("status", "=", "interrupted")]))
    .execute();
  for (const { id, epoch, wake_at, updated_at } of ahead) {
    const times = { updated_at: now, wake_at: wake_at && now + (wake_at - updated_at), ticket: null };
    await ledger.updateTable("runs").set(times).where("id", "=", id).where("epoch", "=", epoch).execute();
  }
}
