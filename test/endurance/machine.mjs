// The first process of a mount namespace of its own. It puts folders on small disks, and does there what it is told.
import { execFileSync } from "node:child_process";
import { rmSync, statfsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const require = createRequire(import.meta.url);
const Database = Number.parseInt(process.versions.node) >= 24 ? require("node:sqlite").DatabaseSync : require("libsql");
const [name, ledgerFile, ...folders] = process.argv.slice(2);
const sh = (script, ...args) => execFileSync("sh", ["-ec", script, "sh", ...args]);
const ballast = (folder) => join(folder, "ballast");

for (const folder of folders)
  sh('mkdir "$1.under"; mount --bind "$1" "$1.under"; mount -t tmpfs -o size=96m "$2" "$1"', folder, name);
for (const folder of folders) sh('cp -a "$1.under/." "$1"', folder);

const ledger = new Database(ledgerFile);
ledger.exec("pragma busy_timeout = 60000");

const orders = {
  fill(folder, left) {
    const { bavail, bsize } = statfsSync(folder);
    sh(
      'fallocate -l "$2" "$1" 2>/dev/null || cat /dev/zero 2>/dev/null >"$1" || :',
      ballast(folder),
      `${bavail * bsize - left}`,
    );
  },
  free: (folder) => rmSync(ballast(folder)),
  lock: () => void ledger.exec("begin exclusive"),
  unlock: () => void ledger.exec("rollback"),
  runs: () => ledger.prepare("select id, title, status, reason from runs order by seq").all(),
  /** Leaves what the disks hold in the real folders. */
  copyOut() {
    ledger.close();
    for (const folder of folders) sh('find "$1.under" -mindepth 1 -delete; cp -a "$1/." "$1.under"', folder);
  },
};

process.on("message", ({ id, order, args }) => process.send({ id, value: orders[order](...args) }));
process.send({ id: 0 });
