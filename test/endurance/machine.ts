import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../src/system/files.js";
import { writeFiles } from "../support/scratch.js";

/** A process may end, or be another user's, while it is read. */
export function about(pid, file) {
  try {
    return readText(`/proc/${pid}/${file}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * Puts a test factory's home and its repository on a small tmpfs each, in a mount namespace that no other
 * test sees. Pass `node` to `factory.start` to run jidoka in there. The orders are those of machine.mjs.
 */
export async function smallMachine(factory) {
  const name = basename(factory.root);
  const disks = [factory.state, factory.repo];
  const program = [process.execPath, join(import.meta.dirname, "machine.mjs")];
  const child = spawn("unshare", ["--mount", ...program, name, join(factory.state, "ledger.db"), ...disks], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  const exited = once(child, "exit");
  const waiting = new Map();
  child.on("message", ({ id, value }) => waiting.get(id)(value));
  const answer = (id) =>
    Promise.race([
      new Promise((resolve) => waiting.set(id, resolve)),
      exited.then(() => Promise.reject(new Error("The machine has stopped."))),
    ]);
  await answer(0);
  writeFiles(factory.root, { enter: `#!/bin/sh\nexec nsenter --mount -t ${child.pid} '${process.execPath}' "$@"\n` });

  // Whatever was started in there has one of the disks mounted, in a sandbox too.
  const pids = () =>
    readdirSync("/proc").filter(
      (pid) => /^\d+$/.test(pid) && Number(pid) !== child.pid && about(pid, "mountinfo").includes(` tmpfs ${name} `),
    );
  return {
    disks,
    node: join(factory.root, "enter"),
    tell(order, ...args) {
      child.send({ id: waiting.size, order, args });
      return answer(waiting.size);
    },
    processes: () => pids().map((pid) => `${pid} ${about(pid, "cmdline").replaceAll("\0", " ")}`),
    async [Symbol.asyncDispose]() {
      for (const pid of pids()) kill(pid);
      child.kill();
      await exited;
    },
  };
}

/** False if it had ended by itself. */
export function kill(pid) {
  try {
    return process.kill(Number(pid), "SIGKILL");
  } catch {
    return false;
  }
}
