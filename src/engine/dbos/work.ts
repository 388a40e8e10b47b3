import type { DatabaseAddress } from "../../ledger/postgres-address.js";
import type { Ledger } from "../../ledger/tables.js";
import { repeat, rest } from "../../system/rest.js";
import type { Worker } from "../engine.js";
import type { Lease } from "../lease.js";
import { executeOwned } from "../line.js";
import type { Runner } from "../members.js";
import { admit } from "./admit.js";
import { Housekeeping } from "./housekeeping.js";
import { launchDbos } from "./launch.js";
import { anyWithoutTicket, handBack, issueTickets, ownQueue, poolQueue } from "./tickets.js";

const LOOK_MS = 150;
const TEND_MS = 2000;
const CLEAR_MS = 20_000;
/** After a refusal, so that the same ticket does not come straight back. */
const REST_MS = 500;

export interface Station {
  ledger: Ledger;
  address: DatabaseAddress;
  lease: Lease;
}

export type Offer = Pick<Runner, "offers" | "capacity">;

/** Executes the runs whose tickets DBOS hands to this runner, until the signal. */
export async function work({ ledger, address, lease }: Station, offer: Offer, worker: Worker): Promise<void> {
  const { signal, complain } = worker;
  const runner = { id: lease.id, ...offer };
  const housekeeping = new Housekeeping(ledger, runner);
  /** The work on each ticket that this runner holds. */
  const inHand = new Map<string, Promise<void>>();
  let [taken, clearAt] = [0, 0];

  /** Whether the ticket has had its due. */
  async function use(id: string, mark: string): Promise<boolean> {
    if (taken >= offer.capacity) return false;
    taken++;
    try {
      while (!signal.aborted && !lease.term.aborted) {
        const admitted = await admit(ledger, worker, id, mark);
        if (admitted === undefined) clearAt = 0;
        if (typeof admitted === "object") await executeOwned(ledger, admitted, worker);
        if (typeof admitted !== "string") return true;
        // Under these no other run could start either, so the ticket may as well wait here.
        if (admitted !== "paused" && admitted !== "total") break;
        await rest(REST_MS, signal);
      }
      return false;
    } finally {
      taken--;
    }
  }

  async function attend(id: string, mark: string): Promise<void> {
    if (await use(id, mark).catch(complain)) return;
    await handBack(ledger, id, mark).catch(complain);
    await rest(REST_MS, signal);
  }

  await using dbos = await launchDbos({
    address,
    complain,
    signal,
    member: lease.id,
    queues: [poolQueue(runner), ownQueue(runner)],
    onTicket(ticket, run, mark) {
      const attended = inHand.get(ticket) ?? attend(run, mark).finally(() => inHand.delete(ticket));
      inHand.set(ticket, attended);
      return attended;
    },
  });
  const { DBOS } = dbos;

  async function issue(): Promise<void> {
    while ((await issueTickets(ledger, worker)) && !signal.aborted);
  }

  async function tend(): Promise<void> {
    await housekeeping.register(DBOS, await worker.limits());
    await housekeeping.recover(DBOS, inHand);
    await issue();
    if (performance.now() < clearAt) return;
    clearAt = performance.now() + CLEAR_MS;
    await housekeeping.clear(DBOS);
  }

  async function look(): Promise<void> {
    if (await anyWithoutTicket(ledger)) await issue();
  }

  await lease.announce({ offers: JSON.stringify(offer.offers), capacity: offer.capacity }).catch(complain);
  await Promise.all([
    repeat(TEND_MS, signal, () => tend().catch(complain)),
    repeat(LOOK_MS, signal, () => look().catch(complain)),
  ]);
  dbos.drain();
  await lease.announce({ draining: 1 }).catch(complain);
  while (inHand.size > 0) await Promise.all(inHand.values());
}
