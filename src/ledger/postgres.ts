import { setTimeout as sleep } from "node:timers/promises";
import { Kysely, PostgresAdapter, PostgresDialect, type PostgresPool, type PostgresPoolClient } from "kysely";
import type pg from "pg";
import { codeOf } from "../core/errors.js";
import { requireDependency } from "../system/package.js";
import { migrate } from "./migrations.js";
import type { DatabaseAddress } from "./postgres-address.js";
import type { Sharing } from "./shared.js";
import type { Ledger, Tables } from "./tables.js";

const CONNECTIONS = 6;
/** How long a query waits for a database that has answered before, so that a restart interrupts next to nothing. */
const PATIENCE_MS = 20_000;
const RETRY_MS = 200;
const [BIGINT, NUMERIC] = [20, 1700];
/** Classes of SQLSTATE that say nothing about the statement: a lost connection, a deadlock, a shutdown, a full disk. */
const PASSING = /^(08|25P03|40|53|57|58)/;
const BEGIN_IN_TURN = "begin; select pg_advisory_xact_lock(hashtext('ledger'))";

const driver = () => requireDependency("pg") as typeof pg;

export function poolFor({ url }: DatabaseAddress, settings: pg.PoolConfig): pg.Pool {
  /** The driver leaves the socket open when it gives up on a login, and that would keep the process alive. */
  class Client extends driver().Client {
    constructor(config?: pg.ClientConfig) {
      super(config);
      this.connection.on("error", () => this.connection.stream.destroy());
    }
  }
  const pool = new (driver().Pool)({
    Client,
    connectionString: url,
    application_name: "jidoka",
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    query_timeout: 60_000,
    // A frozen or cut-off process must not hold its locks for longer than this.
    idle_in_transaction_session_timeout: 10_000,
    ...settings,
  });
  // Whoever next uses the connection hears of its fault.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

/** Postgres refuses a NUL in text. */
const storable = (value: unknown) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value);

function forKysely(client: pg.PoolClient, address: DatabaseAddress): PostgresPoolClient {
  let broken = false;
  const query = async (text: string, parameters: unknown[]) => {
    // The server rolls back by itself, and this error would hide the first.
    if (broken && text === "rollback") return { rows: [] };
    try {
      if (text !== "begin") return await client.query(text, parameters.map(storable));
      return await client.query(BEGIN_IN_TURN).then(() => ({ rows: [] }));
    } catch (error) {
      broken = !(error instanceof driver().DatabaseError) || PASSING.test(codeOf(error) ?? "");
      throw broken || codeOf(error) === "42501" ? address.fault(error) : error;
    }
  };
  return { query, release: () => client.release(broken) } as unknown as PostgresPoolClient;
}

function patientPool(address: DatabaseAddress): PostgresPool {
  const { types } = driver();
  const getTypeParser = (type: number) => (type === BIGINT || type === NUMERIC ? Number : types.getTypeParser(type));
  const pool = poolFor(address, { max: CONNECTIONS, types: { getTypeParser }, options: "-c search_path=jidoka" });
  let answered = false;
  return {
    end: () => pool.end(),
    async connect() {
      for (const began = performance.now(); ; await sleep(RETRY_MS)) {
        try {
          const client = await pool.connect();
          answered = true;
          return forKysely(client, address);
        } catch (error) {
          if (!answered || pool.ending || performance.now() - began > PATIENCE_MS) throw address.fault(error);
        }
      }
    },
  };
}

/** The ledger in the schema `jidoka`, which is made or brought up to date. */
export async function openPostgresLedger(address: DatabaseAddress, sharing: Sharing): Promise<Ledger> {
  const dialect = new PostgresDialect({ pool: patientPool(address) });
  dialect.createAdapter = () => Object.assign(new PostgresAdapter(), sharing);
  const ledger = new Kysely<Tables>({ dialect });
  try {
    await migrate(ledger, { serial: "bigserial primary key", float: "double precision", shared: true });
    return ledger;
  } catch (error) {
    await ledger.destroy();
    throw error;
  }
}
