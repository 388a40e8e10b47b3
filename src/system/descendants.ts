import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

function childrenOf(pid: number): number[] {
  try {
    const listed =
      process.platform === "linux"
        ? readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")
        : spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" }).stdout;
    return listed.match(/\d+/g)?.map(Number) ?? [];
  } catch {
    return [];
  }
}

const descendantsOf = (pid: number): number[] => childrenOf(pid).flatMap((child) => [...descendantsOf(child), child]);

/** Signals all that a process has started. They share our process group, so that Ctrl-C and the terminal reach them. */
export function signalDescendants(pid: number, signal: NodeJS.Signals): void {
  for (const each of descendantsOf(pid)) {
    try {
      process.kill(each, signal);
    } catch {
      // It has just ended.
    }
  }
}
