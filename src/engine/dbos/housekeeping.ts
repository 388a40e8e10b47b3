import { messageOf } from "../../core/errors.js";
import type { Ledger } from "../../ledger/tables.js";
import type { Limits } from "../engine.js";
import { type Runner, runnersOf } from "../members.js";
import type { Dbos } from "./launch.js";
import { handBackForgotten, heldTickets, ownQueue, poolQueue, spentTickets } from "./tickets.js";

const POLL_MS = 150;
/** A ticket that DBOS gave this runner, and that has not turned up after this long, was lost with a connection. */
const LOST_MS = 10_000;

const unlessEndless = (limit: number) => (Number.isFinite(limit) ? limit : undefined);

/** What one runner does to keep DBOS's queues true to the ledger. */
export class Housekeeping {
  #missingSince = new Map<string, number>();
  #registered = "";

  constructor(
    private readonly ledger: Ledger,
    private readonly runner: Pick<Runner, "id" | "offers" | "capacity">,
  ) {}

  /** Each repository is a partition of the pool's queue. */
  async register(DBOS: Dbos, { total, perRepository }: Limits): Promise<void> {
    const { runner } = this;
    const names = [poolQueue(runner), ownQueue(runner)] as const;
    const wanted = `${total} ${perRepository}`;
    if (wanted === this.#registered && (await DBOS.retrieveQueue(names[1]))) return;
    const places = Math.min(runner.capacity, total);
    const own = {
      workerConcurrency: places,
      partitionWorkerConcurrency: Math.min(places, perRepository),
      minPollingIntervalMs: POLL_MS,
      onConflict: "always_update" as const,
    };
    const partitionConcurrency = unlessEndless(perRepository) && Math.min(perRepository, total);
    await DBOS.registerQueue(names[0], { ...own, globalConcurrency: unlessEndless(total), partitionConcurrency });
    await DBOS.registerQueue(names[1], own);
    this.#registered = wanted;
  }

  /** DBOS recovers only what an executor of the same name held, so a dead runner's tickets are put back by hand. */
  async recover(DBOS: Dbos, inHand: ReadonlyMap<string, unknown>): Promise<void> {
    const now = performance.now();
    const held = (await heldTickets(this.ledger, this.runner.id)).filter(({ id }) => !inHand.has(id));
    this.#missingSince = new Map(held.map(({ id }) => [id, this.#missingSince.get(id) ?? now]));
    for (const { id, queue, holder } of held) {
      if (holder === this.runner.id && now - (this.#missingSince.get(id) ?? now) < LOST_MS) continue;
      await DBOS.resumeWorkflow(id, { queueName: queue }).catch((error: unknown) => {
        // Another runner was quicker.
        if (!messageOf(error).includes("does not exist")) throw error;
      });
    }
  }

  async clear(DBOS: Dbos): Promise<void> {
    await handBackForgotten(this.ledger);
    const spent = await spentTickets(this.ledger);
    if (spent.length > 0) await DBOS.deleteWorkflows(spent);
    const queues = await DBOS.listQueues();
    const inUse = (await runnersOf(this.ledger)).map(ownQueue);
    for (const { name } of queues) if (name.startsWith("own-") && !inUse.includes(name)) await DBOS.deleteQueue(name);
  }
}
