import { spawn } from "node:child_process";
import { once } from "node:events";
import { loadUserFile } from "../config/load.js";
import { userHome } from "../config/folders.js";
import { messageOf } from "../core/errors.js";
import { digest } from "../core/hash.js";
import { needsPerson, type Result } from "../core/result.js";
import { clip } from "../core/text.js";
import { getFact, setFact } from "../ledger/store.js";
import { behind, currentFence, pass } from "../system/fence.js";
import { fetchOutside } from "../system/http.js";
import type { Factory } from "./factory.js";
import { resultsOf } from "./results.js";

const TIMEOUT_MS = 10_000;
const MOST_TRIES = 5;
const MISSED_MS = 86_400_000;

function noticeOf({ run, work, status, title, reason, limit }: Result) {
  const next = `jidoka show ${run}`;
  const message = `Run ${run} needs you: ${title}\n${clip(reason, 1000)}\n${next}`.replace(/[^\P{Cc}\n]/gu, " ");
  // Chat services read `text` as markup, in which <…> is a link or pages a whole channel.
  const text = message.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { run, work, status, title, reason, limit, next, message, text };
}

type Send = (target: string, notice: ReturnType<typeof noticeOf>, env: NodeJS.ProcessEnv) => Promise<void>;

const CHANNELS: Record<"webhook" | "command", Send> = {
  async webhook(url, notice) {
    const response = await fetchOutside(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(notice),
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => undefined); // Its error could quote the URL, which is a secret.
    await response?.body?.cancel();
    if (!response?.ok) throw new Error(response ? `it answered ${response.status}` : "it could not be reached");
  },
  async command(command, notice, env) {
    const fence = currentFence();
    pass(fence);
    const child = spawn("/bin/sh", ["-c", command], {
      cwd: userHome(env),
      env: { ...env, JIDOKA_RUN: notice.run, JIDOKA_MESSAGE: notice.message },
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
      signal: fence?.signal,
      stdio: ["pipe", "ignore", "ignore"],
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(notice));
    const [code] = (await once(child, "exit")) as [number | null];
    if (code !== 0) throw new Error(code === null ? "it ran out of time" : `it exited ${code}`);
  },
};

interface Delivery {
  tries: number;
  failed: boolean;
}

/** Tells the user that a run needs them, once for each need and channel. Throws if a channel failed. */
export async function notify({ ledger, env, fleet }: Factory, result: Result): Promise<void> {
  if (result.workflow === "check") return;
  const targets = loadUserFile(env).value.notify ?? {};
  const faults: string[] = [];
  for (const channel of ["webhook", "command"] as const) {
    const target = targets[channel];
    if (!target) continue;
    const key = `notified ${result.run} ${channel} ${digest([result.reason, result.wait])}`;
    const due = (last: Delivery | undefined) => !last || (last.failed && last.tries < MOST_TRIES);
    if (!due(await getFact(ledger, key))) continue;
    const fence = fleet?.lease.fence();
    const tries = await ledger.transaction().execute(async (transaction) => {
      const last = await getFact<Delivery>(transaction, key);
      if (!due(last)) return undefined;
      const delivery = { tries: (last?.tries ?? 0) + 1, failed: false };
      await setFact(transaction, key, delivery);
      return delivery.tries;
    });
    if (tries === undefined) continue;
    await behind(fence, () => CHANNELS[channel](target, noticeOf(result), env)).catch((error: unknown) => {
      faults.push(`notify.${channel} failed: ${messageOf(error)}.`);
      return setFact(ledger, key, { tries, failed: true });
    });
  }
  if (faults.length > 0) throw new Error(faults.join(" "));
}

/** Sends what a process that died, or a channel that was down, left unsent. */
export async function notifyMissed(factory: Factory): Promise<void> {
  if (!loadUserFile(factory.env).value.notify) return;
  const stopped = factory.ledger.selectFrom("runs").selectAll().where("status", "in", ["blocked", "waiting"]);
  const runs = await stopped
    .where("wake_at", "is", null)
    .where("updated_at", ">", Date.now() - MISSED_MS)
    .execute();
  for (const result of (await resultsOf(factory, runs)).filter(needsPerson)) await notify(factory, result);
}
