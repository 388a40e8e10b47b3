// Runs a deploy command at most once, and outlives jidoka, which may be what the command restarts.
import { spawn } from "node:child_process";
import { mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [folder, command, timeout] = process.argv.slice(2);

try {
  mkdirSync(join(folder, "started"));
} catch {
  process.exit(0);
}

const output = openSync(join(folder, "output"), "a", 0o600);
const child = spawn("sh", ["-c", command], {
  cwd: join(folder, "tree"),
  detached: true,
  stdio: ["ignore", output, output],
});
const limit = setTimeout(() => process.kill(-child.pid, "SIGKILL"), Number(timeout));

function end(code) {
  clearTimeout(limit);
  writeFileSync(join(folder, "exit.draft"), String(code));
  renameSync(join(folder, "exit.draft"), join(folder, "exit"));
}

child.on("error", () => end(127)).on("exit", (code, signal) => end(code ?? signal));
