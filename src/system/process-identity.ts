import { execFileSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { digest } from "../core/hash.js";

let boot: string | undefined;

const bootId = () => (boot ??= readFileSync("/proc/sys/kernel/random/boot_id", "utf8"));

/** When a live process started, in a form that a reused pid or a reboot does not repeat. */
function startOf(pid: number): string | undefined {
  try {
    if (process.platform !== "linux") {
      const env = { PATH: "/bin:/usr/bin", TZ: "UTC" };
      return execFileSync("ps", ["-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env });
    }
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return state === "Z" ? undefined : `${bootId()}${fields[18]}`;
  } catch {
    return undefined;
  }
}

const identityOf = (pid: number) => `${pid}-${digest(startOf(pid), 10)}`;

let self: string | undefined;

/** Names this process, safely for a file name. */
export const thisProcess = (): string => (self ??= identityOf(process.pid));

export const pidOf = (identity: string): number => Number.parseInt(identity, 10);

/** A dead owner is recognised at once, so no lock or lease ever has to be waited out. */
export const isAlive = (identity: string): boolean => identityOf(pidOf(identity)) === identity;

let machine: string | undefined;

/** Names the set of processes that `isAlive` can see. A container is a machine of its own. */
export const thisMachine = (): string =>
  (machine ??= digest(process.platform === "linux" ? [bootId(), readlinkSync("/proc/self/ns/pid")] : hostname(), 10));
