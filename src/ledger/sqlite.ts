import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from "kysely";
import { codeOf, messageOf } from "../core/errors.js";
import { requireDependency } from "../system/package.js";
import { migrate } from "./migrations.js";
import type { Ledger, Tables } from "./tables.js";

const BUSY_TIMEOUT_MS = 30_000;
const JOURNAL_BYTES = 8 << 20;
const CACHED_STATEMENTS = 200;
const BUILT_IN = Number.parseInt(process.versions.node, 10) >= 24;

/** What node:sqlite and libsql have in common. */
interface Connection {
  /** In libsql alone. */
  inTransaction?: boolean;
  exec(sql: string): void;
  prepare(sql: string): {
    all(...parameters: unknown[]): unknown[];
    run(...parameters: unknown[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  };
  close(): void;
}

function connect(file: string): Connection {
  const Database = (BUILT_IN ? requireDependency("node:sqlite").DatabaseSync : requireDependency("libsql")) as new (
    file: string,
  ) => Connection;
  const connection = new Database(file);
  connection.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}; pragma synchronous = full`);
  try {
    // The SQLite in libsql has a WAL race between processes. A journal that keeps its size is the next quickest to flush.
    connection.exec(
      `pragma journal_size_limit = ${JOURNAL_BYTES}; pragma journal_mode = ${BUILT_IN ? "wal" : "persist"}`,
    );
  } catch (error) {
    // Another process has the file open, and its mode serves.
    if (!messageOf(error).includes("locked")) throw error;
  }
  return connection;
}

function attempt(run: () => ReturnType<SqliteStatement["run"]>) {
  try {
    return run();
  } catch {
    return { changes: 0, lastInsertRowid: 0 };
  }
}

function forKysely(file: string): SqliteDatabase {
  let current: Connection | undefined = connect(file);
  const statements = new Map<string, SqliteStatement>();
  // libsql would read a lone null as an object of named parameters.
  const spread = (parameters: readonly unknown[]) => (BUILT_IN ? parameters : [parameters]);

  const prepare = (sql: string): SqliteStatement => {
    const connection = (current ??= connect(file));
    // A deferred transaction that reads and then writes fails at once when busy, whatever the timeout.
    const statement = connection.prepare(sql === "begin" ? "begin immediate" : sql);
    /**
     * libsql leaves a statement that met a lock in progress, and has no call to reset it. Its connection would then
     * commit nothing, and would keep a lock of its own that stops every other process.
     */
    const unstick = () => {
      if (sql === "commit") {
        connection.exec("rollback");
        // With no transaction left this fails at once, which ends it.
        return void attempt(() => statement.run([]));
      }
      if (connection.inTransaction) return;
      statements.clear();
      current = void connection.close();
    };
    const guarded = <T>(call: () => T): T => {
      try {
        return call();
      } catch (error) {
        statements.delete(sql);
        if (!BUILT_IN && codeOf(error) === "SQLITE_BUSY") unstick();
        throw error;
      }
    };
    const all = (parameters: readonly unknown[]) => guarded(() => statement.all(...spread(parameters)));
    const run = (parameters: readonly unknown[]) => guarded(() => statement.run(...spread(parameters)));
    return {
      reader: /^(select|with)\b| returning /.test(sql),
      all,
      iterate: (parameters) => all(parameters).values(),
      // On a full disk SQLite has rolled back by itself, and a rollback's error would hide that one.
      run: sql === "rollback" ? (parameters) => attempt(() => run(parameters)) : run,
    };
  };
  return {
    close: () => current?.close(),
    prepare(sql) {
      if (statements.size > CACHED_STATEMENTS) statements.clear();
      const statement = statements.get(sql) ?? prepare(sql);
      statements.set(sql, statement);
      return statement;
    },
  };
}

export async function openSqliteLedger(file: string): Promise<Ledger> {
  const ledger = new Kysely<Tables>({ dialect: new SqliteDialect({ database: forKysely(file) }) });
  await migrate(ledger, { serial: "integer primary key", float: "real" });
  return ledger;
}
