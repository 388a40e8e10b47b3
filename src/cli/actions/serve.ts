import { userInfo } from "node:os";
import type { RunEvent } from "../../core/events.js";
import { plural } from "../../core/text.js";
import { liftPauses } from "../../dispatch/quota-store.js";
import { setQueuePause } from "../../factory/queue.js";
import { serve as serveQueue, type Service } from "../../factory/serve.js";
import { wholeNumber } from "../flags.js";
import type { Session } from "../session.js";
import { oneLine } from "../terminal.js";
import type { SiteFlags } from "./site.js";

function serviceFor({ signal, err }: Session): Service {
  const say = (text: string) => err.line(`${err.paint("dim", new Date().toISOString())} ${oneLine(text)}`);
  const onEvent = (event: RunEvent) => {
    if (event.type === "status") say(`${event.run} ${event.to} ${event.reason}`);
    if (event.type === "phase-started") say(`${event.run} ${event.phase}`);
    if (event.type === "notice" && event.phase === null) say(`${event.run} ${event.text}`);
  };
  signal.addEventListener("abort", () => say("Draining. A second signal stops at once, and loses nothing."));
  return { signal, onEvent, say };
}

export async function runner(
  session: Session,
  _: [],
  flags: { name?: string; capacity?: string; label?: string[] },
): Promise<undefined> {
  const capacity = flags.capacity === undefined ? undefined : wholeNumber("--capacity", flags.capacity, 1, 1000);
  const { workAsRunner } = await import("../../factory/fleet/runner.js");
  await workAsRunner(await session.factory(), serviceFor(session), { name: flags.name, capacity, labels: flags.label });
  session.print({ stopped: "signal" }, () => []);
}

export async function serve(session: Session, _: [], flags: SiteFlags & { untilIdle?: boolean }): Promise<undefined> {
  const [factory, service] = [await session.factory(), { ...serviceFor(session), untilIdle: flags.untilIdle }];
  if (!flags.untilIdle) {
    const { addressIn, serveWithSite } = await import("./site.js");
    return void (await serveWithSite(session, factory, addressIn(flags), service));
  }
  await serveQueue(factory, service);
  session.print({ stopped: session.signal.aborted ? "signal" : "idle" }, () => []);
}

export async function pause(session: Session, _: [], { reason = "" }: { reason?: string }): Promise<undefined> {
  const factory = await session.factory();
  const paused = { actor: userInfo().username, reason: factory.redactor.text(reason), time: Date.now() };
  await setQueuePause(factory, paused);
  session.print({ paused }, () => [
    "Paused: runs under way go on, and the queue starts no other. Undo it with: jidoka unpause",
  ]);
}

export async function unpause(session: Session, _: [], flags: { providers?: boolean }): Promise<undefined> {
  const factory = await session.factory();
  await setQueuePause(factory, null);
  const lifted = flags.providers ? await liftPauses(factory.ledger, ["quota", "overloaded", "login"]) : 0;
  session.print({ paused: null, lifted }, () => [
    `The queue is not paused.${flags.providers ? ` Lifted ${plural(lifted, "provider pause")}.` : ""}`,
  ]);
}
