import { execFile } from "node:child_process";
import { randomInt } from "node:crypto";
import type { SandboxSettings } from "../core/settings.js";
import { findProgram, readText } from "../system/files.js";
import { variablesSet } from "./environment.js";

/** How bubblewrap, which has no limits of its own, is held to the configured ones. */
export interface Limits {
  /** `cgroup` limits the command as a whole. `rlimit` limits the memory of each process, and cannot count root's. */
  by: "cgroup" | "rlimit" | "nothing";
  /** Words before bubblewrap, and the environment that they need. */
  outside: string[];
  env: Record<string, string>;
  /** Words before the command. */
  inside(): string[];
}

const NO_LIMITS: Limits = { by: "nothing", outside: [], env: {}, inside: () => [] };

function scopeOf(systemdRun: string, { memory, cpus, pids }: SandboxSettings): string[] {
  const properties = [
    ...(memory ? [`MemoryMax=${memory}`, "MemorySwapMax=0"] : []),
    ...(cpus ? [`CPUQuota=${Math.ceil(cpus * 100)}%`] : []),
    ...(pids ? [`TasksMax=${pids}`] : []),
  ];
  const manager = process.getuid?.() === 0 ? "--system" : "--user";
  const options = [manager, "--scope", "--quiet", "--collect", ...properties.map((each) => `--property=${each}`)];
  return [systemdRun, ...options, "/usr/bin/env", "-i"];
}

/** Some of the processors that this process may use, from a random one on, so that commands spread out. */
function someProcessors(count: number): string {
  const ranges = /^Cpus_allowed_list:\s*(.*)/m.exec(readText("/proc/self/status") ?? "")?.[1] ?? "0";
  const all = ranges.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const start = randomInt(all.length);
  return [...all.slice(start), ...all.slice(0, start)].slice(0, Math.ceil(count)).join(",");
}

export async function limitsOf(settings: SandboxSettings, hostEnv: NodeJS.ProcessEnv): Promise<Limits> {
  const { memory, cpus, pids } = settings;
  if (!memory && !cpus && !pids) return NO_LIMITS;
  const tool = (name: string) => findProgram(name, { PATH: `/usr/bin:/bin:${hostEnv.PATH}` });
  const systemdRun = findProgram("systemd-run", hostEnv);
  if (systemdRun) {
    const outside = scopeOf(systemdRun, settings);
    const env = variablesSet(hostEnv, ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"]);
    const trial = [...outside.slice(1), "/bin/sh", "-c", ":"];
    const works = await new Promise((resolve) =>
      execFile(systemdRun, trial, { env, timeout: 10_000 }, (error) => resolve(!error)),
    );
    if (works) return { ...NO_LIMITS, by: "cgroup", outside, env };
  }
  const [prlimit, taskset] = [tool("prlimit"), tool("taskset")];
  if (!prlimit || !taskset) return NO_LIMITS;
  const inside = () => [
    ...[prlimit, ...(memory ? [`--data=${memory}`] : []), ...(pids ? [`--nproc=${pids}`] : []), "--"],
    ...(cpus ? [taskset, "--cpu-list", someProcessors(cpus)] : []),
  ];
  return { ...NO_LIMITS, by: "rlimit", inside };
}
