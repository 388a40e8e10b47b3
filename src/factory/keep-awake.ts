import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { findProgram } from "../system/files.js";
import { rest } from "../system/rest.js";
import type { Duty } from "./duty.js";
import type { Factory } from "./factory.js";
import { queuePause, serveSettings, workRemains } from "./queue.js";

const LOOK_MS = 2000;

function inhibitor(env: NodeJS.ProcessEnv): string[] {
  if (process.platform === "darwin") return ["caffeinate", "-i"];
  const hasLogind = env.DBUS_SYSTEM_BUS_ADDRESS !== undefined || existsSync("/run/systemd/system");
  return hasLogind ? ["systemd-inhibit", "--what=idle", "--who=jidoka", "--why=Runs are under way"] : [];
}

/** Keeps the machine from idle sleep until disposal, where it can be told to. */
export function keepAwake(factory: Factory): Disposable | undefined {
  const [name, ...args] = serveSettings(factory).keepAwake ? inhibitor(factory.env) : [];
  const program = name && findProgram(name, factory.env);
  if (!program) return undefined;
  // `cat` ends with its input, so the hold also ends if this process is killed.
  const child = spawn(program, [...args, "cat"], { env: factory.env, stdio: ["pipe", "ignore", "ignore"] });
  child.on("error", () => {});
  return { [Symbol.dispose]: () => void child.stdin.destroy() };
}

export const stayAwake: Duty = async (factory, signal) => {
  const busy = async () => (await workRemains(factory, { all: true })) && !(await queuePause(factory));
  for (; !signal.aborted; await rest(LOOK_MS, signal)) {
    if (!(await busy())) continue;
    using _awake = keepAwake(factory);
    while (!signal.aborted && (await busy())) await rest(LOOK_MS, signal);
  }
};
