// Runs a deploy command at most once, and outlives jidoka, which may be what the command restarts.
import { spawn } from "node:child_process";
import { mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [folder, command, timeout, notAfter] = process.argv.slice(2);

// The machine was frozen past the lease under which this was started.
if (Date.now() > Number(notAfter)) process.exit(0);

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
const kill = () => process.kill(-child.pid, "SIGKILL");
const limit = setTimeout(kill, Number(timeout));
// Timers stand still in a suspend, and other machines do not wait.
const due = Date.now() + Number(timeout);
const watch = notAfter && setInterval(() => Date.now() > due && kill(), 100);

function end(code) {
  clearTimeout(limit);
  clearInterval(watch);
  writeFileSync(join(folder, "exit.draft"), String(code));
  renameSync(join(folder, "exit.draft"), join(folder, "exit"));
}

child.on("error", () => end(127)).on("exit", (code, signal) => end(code ?? signal));
