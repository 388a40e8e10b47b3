import type { Redactor } from "../../core/redact.js";
import { UNFINISHED } from "../../core/result.js";
import { insertParts, type Part, partsOf } from "../../fleet/files.js";
import { attemptsIn, filesIn, logsIn, masked, namesIn, readPlain } from "../../fleet/run-folder.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import { runFolder } from "../../phases/execution.js";
import type { Source } from "./source.js";

const BATCH = 200;
const HELD_BYTES = 16 << 20;

/** Copies what a runner would have stored of each run's folder. `left` names the folders that are too large. */
export async function copyFiles(source: Source, transaction: Ledger, redactor: Redactor) {
  const copied = { count: 0, bytes: 0, left: [] as string[] };
  const held: Part[] = [];
  let flushed = 0;
  const flush = () => ((flushed = copied.bytes), insertParts(transaction, held.splice(0)));
  for await (const runs of source.rowsOf<RunRow>("runs", BATCH)) {
    for (const { id, status } of runs) {
      const root = runFolder(source.stateFolder, id);
      const below = (folder: string) => namesIn(root, folder).map((name) => `${folder}/${name}`);
      const phases = below("phases");
      const underWay = UNFINISHED.includes(status) ? phases.map((phase) => `${phase}/artifacts`) : [];
      const whole = ["artifacts", ...below("conversations"), ...attemptsIn(root), ...underWay].flatMap(
        (folder) => filesIn(root, folder) ?? (copied.left.push(`runs/${id}/${folder}`), []),
      );
      for (const { path } of [...phases.flatMap((phase) => logsIn(root, phase)), ...whole]) {
        const content = readPlain(root, path);
        if (!content) continue;
        held.push(...partsOf(id, path, masked(content, redactor)));
        copied.count++;
        copied.bytes += content.length;
        if (copied.bytes - flushed > HELD_BYTES) await flush();
      }
    }
    await flush();
  }
  return copied;
}
