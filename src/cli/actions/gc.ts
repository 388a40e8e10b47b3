import { constants, setPriority } from "node:os";
import { relative } from "node:path";
import { plural } from "../../core/text.js";
import { KINDS } from "../../factory/garbage.js";
import { collectGarbage } from "../../factory/gc.js";
import type { Session } from "../session.js";
import { oneLine, table } from "../terminal.js";

const KEPT_SHOWN = 10;

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export async function gc(session: Session, _: [], flags: { dryRun?: boolean; auto?: boolean }): Promise<undefined> {
  if (flags.auto) setPriority(constants.priority.PRIORITY_LOW);
  const factory = await session.factory();
  const sweep = await collectGarbage(factory, flags);
  const { dryRun, used, cap, freed, removed, kept, stored } = sweep;
  const totals = KINDS.map((kind) => ({ kind, items: removed.filter((item) => item.kind === kind) }))
    .filter(({ items }) => items.length > 0)
    .map(({ kind, items }) => [
      `  ${kind}`,
      String(items.length),
      megabytes(items.reduce((sum, { bytes }) => sum + bytes, 0)),
    ]);
  const largest = kept.toSorted((a, b) => b.bytes - a.bytes).slice(0, flags.auto ? 0 : KEPT_SHOWN);
  session.print(sweep, () => [
    `${dryRun ? "Would free" : "Freed"} ${megabytes(freed)} of ${megabytes(used)}. The cap is ${megabytes(cap)}.`,
    ...table(totals),
    ...(stored?.runs
      ? [`And ${megabytes(stored.bytes)} in the database: the logs and conversations of ${plural(stored.runs, "run")}.`]
      : []),
    ...(largest.length > 0 ? [`Kept (the largest ${largest.length} of ${kept.length}):`] : []),
    ...table(
      largest.map(({ path, bytes, why }) => [
        `  ${relative(factory.stateFolder, path)}`,
        megabytes(bytes),
        oneLine(why),
      ]),
    ),
  ]);
}
