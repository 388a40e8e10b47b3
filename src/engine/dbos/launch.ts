import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@dbos-inc/dbos-sdk";
import type { Pool } from "pg";
import { poolFor } from "../../ledger/postgres.js";
import type { DatabaseAddress } from "../../ledger/postgres-address.js";
import { requireDependency } from "../../system/package.js";
import { TICKET } from "./tickets.js";

const CONNECTIONS = 3;
/** Once the executions have ended DBOS has only to note that, which a lost database must not drag out. */
const SHUTDOWN_MS = 2000;
const LAUNCH_WAIT_MS = 30_000;
const [LAUNCH_TRIES, RETRY_MS] = [60, 1000];
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Dbos = typeof Sdk.DBOS;

export interface Launch {
  address: DatabaseAddress;
  member: string;
  queues: string[];
  onTicket(id: string, run: string, mark: string): Promise<void>;
  complain(error: unknown): void;
  signal: AbortSignal;
}

export interface Launched extends AsyncDisposable {
  DBOS: Dbos;
  /** Takes no more tickets. */
  drain(): void;
}

/**
 * Two launches race over DBOS's first migration. The lock is polled for, since a statement that waits would hold up
 * the indexes that the migration builds, and only for so long, since its holder may be frozen.
 */
async function alone(pool: Pool, launch: () => Promise<void>): Promise<void> {
  const client = await pool.connect();
  using _unlock = { [Symbol.dispose]: () => client.release(true) };
  for (const began = performance.now(); performance.now() - began < LAUNCH_WAIT_MS; await sleep(100)) {
    const { rows } = await client.query("select pg_try_advisory_lock(hashtext('launch')) as held");
    if (rows[0].held) break;
  }
  await launch();
}

/** Starts DBOS in this process. It has one kind of workflow, with no steps: phases are in the ledger's journal. */
export async function launchDbos(launch: Launch): Promise<Launched> {
  const { address, member, queues, onTicket, complain, signal } = launch;
  const { DBOS } = requireDependency("@dbos-inc/dbos-sdk") as typeof Sdk;
  const pool = poolFor(address, { max: CONNECTIONS });
  const quiet = () => {};
  DBOS.setConfig({
    name: TICKET.application,
    systemDatabaseUrl: address.url,
    systemDatabasePool: pool,
    applicationVersion: TICKET.version,
    executorID: member,
    listenQueues: queues,
    useListenNotify: false,
    logger: { debug: quiet, info: quiet, warn: quiet, error: complain },
  });
  const execute = (run: string, mark: string) => onTicket(DBOS.workflowID ?? "", run, mark);
  DBOS.registerWorkflow(execute, { name: TICKET.workflow });
  let stopped: Promise<void> | undefined;
  const stop = () =>
    (stopped ??= DBOS.shutdown({ deregister: true, workflowCompletionTimeoutMS: LONGEST_TIMER_MS }).catch(complain));
  const close = async () => {
    await Promise.race([stop(), sleep(SHUTDOWN_MS, undefined, { ref: false })]);
    if (!pool.ending) void pool.end();
  };
  // The database has answered this process before, so an outage now is one to wait out.
  for (let tries = 1; ; tries++) {
    try {
      await alone(pool, () => DBOS.launch());
      break;
    } catch (error) {
      const fault = address.fault(error);
      if (signal.aborted || tries === LAUNCH_TRIES) throw await close().then(() => fault);
      complain(fault);
      await DBOS.shutdown().catch(complain);
      await sleep(RETRY_MS);
    }
  }
  return { DBOS, drain: () => void stop(), [Symbol.asyncDispose]: close };
}
