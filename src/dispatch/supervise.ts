import { finished } from "node:stream/promises";
import ms from "ms";
import type { AgentEnding } from "../core/agent-events.js";
import type { SandboxedProcess } from "../sandbox/sandbox.js";
import { awakeTimer } from "../system/awake-timer.js";
import type { Listener } from "./listener.js";
import type { AgentCall } from "./types.js";

const GRACE_MS = 1000;
const POLL_MS = 100;

export const INTERRUPTED: AgentEnding = { kind: "interrupted", message: "The agent was interrupted." };

/** Sees one process through to its end, and stops it at a limit, on a signal, or when its output cannot be kept. */
export class Supervisor {
  /** Why the process was stopped, if it did not end by itself. */
  stopped: AgentEnding | undefined;
  #fault: { error: unknown } | undefined;
  #process: SandboxedProcess | undefined;
  #grace: Disposable | undefined;

  stop(ending: AgentEnding): void {
    this.stopped ??= ending;
    this.#process?.stop();
  }

  /** Stops the process after a moment in which the CLI can save its conversation. */
  stopSoon(ending: AgentEnding): void {
    this.stopped ??= ending;
    this.#grace ??= awakeTimer(GRACE_MS, () => this.stop(ending));
  }

  /** Runs a callback. If it throws, the process is stopped and `run` throws that error. */
  attempt(action: () => void): void {
    if (this.#fault) return;
    try {
      action();
    } catch (error) {
      this.#fault = { error };
      this.#process?.stop();
    }
  }

  async run(
    child: SandboxedProcess,
    stdin: string,
    listener: Listener,
    { limits, signal, role }: AgentCall,
  ): Promise<number> {
    this.#process = child;
    const timeOut = (limit: "total" | "idle", message: string) => this.stop({ kind: "timed-out", limit, message });
    const span = (time: number) => ms(time, { long: true });
    const watchIdle = () =>
      awakeTimer(limits.idleMs, () =>
        timeOut("idle", `The agent stalled: it was silent for ${span(limits.idleMs)} (limits.idleTimeout).`),
      );
    const total = awakeTimer(limits.totalMs, () =>
      timeOut("total", `The agent was still working after ${span(limits.totalMs)} (limits.agentTimeout).`),
    );
    let idle: ReturnType<typeof watchIdle> | undefined = watchIdle();
    const heard = () => {
      if (listener.toolRunning) idle = void idle?.[Symbol.dispose]();
      else (idle ??= watchIdle()).restart();
    };
    const watchesContext = listener.followsSession && role.contextBudget !== undefined;
    const poll = watchesContext ? setInterval(() => this.attempt(() => listener.poll()), POLL_MS) : undefined;
    const interrupt = () => this.stop(INTERRUPTED);
    signal.addEventListener("abort", interrupt);
    try {
      child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
        this.attempt(() => listener.stdout(chunk));
        heard();
      });
      child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
        this.attempt(() => listener.stderr(chunk));
        if (listener.verdict) this.stop(listener.verdict);
        if (listener.plain) heard();
      });
      // An agent may end without reading its prompt; its exit says how that went.
      child.stdin.on("error", () => {}).end(stdin);
      if (signal.aborted) interrupt();
      if (this.#fault) child.stop();
      const drained = Promise.allSettled([finished(child.stdout), finished(child.stderr)]);
      const code = await child.exited;
      await drained;
      if (this.#fault) throw this.#fault.error;
      return code;
    } finally {
      signal.removeEventListener("abort", interrupt);
      for (const timer of [total, idle, this.#grace]) timer?.[Symbol.dispose]();
      clearInterval(poll);
    }
  }
}
