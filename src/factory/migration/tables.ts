import { sql } from "kysely";
import { branchOf } from "../../delivery/branch.js";
import type { PhaseRow } from "../../ledger/journal.js";
import { getRun, type RunRow } from "../../ledger/runs.js";
import type { Ledger, Tables } from "../../ledger/tables.js";
import type { Repository } from "../../workspace/repository.js";
import { definitionOf, optionsOf } from "../execute.js";
import { needsOf } from "../fleet/offers.js";
import { providersCalled } from "../submit.js";
import type { Source } from "./source.js";

/** One document can hold a task of 4 MB. */
const batchOf = (table: string) => (table === "documents" ? 25 : 500);

/** Gives a run what a runner needs to know of it, and takes it from an owner that is dead. */
function runConverter({ ledger }: Source, checkouts: Map<string, Repository>): (run: RunRow) => Promise<RunRow> {
  const known = new Map<string, Promise<string | null | undefined>>();
  const once = <T extends string | null | undefined>(key: string, find: () => Promise<T>) => {
    if (!known.has(key)) known.set(key, find());
    return known.get(key) as Promise<T>;
  };
  return async (run) => {
    const [options, repository] = [optionsOf(run), checkouts.get(run.repository)];
    if (repository) {
      options.author = await once(`author ${repository.id}`, () => repository.identity().catch(() => undefined));
      options.baseBranch = await once(`branch ${repository.id} ${options.baseRef}`, () =>
        branchOf(repository, options.baseRef),
      );
    }
    const needs = await once(`needs ${run.definition} ${options.judgeOnly}`, async () => {
      const definition = await definitionOf({ ledger }, run);
      return JSON.stringify(
        needsOf(definition.config, options.judgeOnly || options.rehearse ? [] : providersCalled(definition)),
      );
    });
    const died = run.status === "running" && { status: "interrupted" as const, reason: "Its process died." };
    return { ...run, ...died, owner: null, needs, options: JSON.stringify(options) };
  };
}

/** An agent that was cut short starts again on a runner, unless it could write nothing: then none of its work is missing. */
async function convertPhase({ ledger }: Source, phase: PhaseRow): Promise<PhaseRow> {
  if (phase.status !== "running" || phase.role === null) return phase;
  const { config } = await definitionOf({ ledger }, await getRun(ledger, phase.run));
  return config.roles[phase.role]?.writes.length === 0 ? { ...phase, status: "interrupted" } : phase;
}

async function columnsOf(transaction: Ledger, table: string) {
  const { rows } = await sql<{ name: string; whole: boolean; counted: boolean | null }>`
    select column_name as name, data_type in ('bigint', 'integer') as whole, column_default like 'nextval%' as counted
    from information_schema.columns where table_schema = 'jidoka' and table_name = ${table}`.execute(transaction);
  return rows;
}

/** Copies every table with its ids, and says how many rows each has. A row that the database has already stays. */
export async function copyTables(source: Source, transaction: Ledger, checkouts: Map<string, Repository>) {
  const { rows: tables } = await sql<{ name: keyof Tables }>`select name from sqlite_master
    where type = 'table' and name != 'schema_version' and name not like 'sqlite%'`.execute(source.ledger);
  const converters: Partial<Record<keyof Tables, (row: never) => Promise<object>>> = {
    runs: runConverter(source, checkouts),
    phases: (phase: PhaseRow) => convertPhase(source, phase),
  };
  const counts: Record<string, number> = {};
  for (const { name: table } of tables) {
    const columns = await columnsOf(transaction, table);
    counts[table] = 0;
    for await (const batch of source.rowsOf<Record<string, unknown>>(table, batchOf(table))) {
      const convert = converters[table];
      const rows = convert ? await Promise.all((batch as never[]).map(convert)) : batch;
      const values = (rows as Record<string, unknown>[]).map((row) =>
        Object.fromEntries(
          // SQLite keeps a fraction in a column of whole numbers.
          columns.map(({ name, whole }) => [
            name,
            whole && row[name] !== null ? Math.round(Number(row[name])) : row[name],
          ]),
        ),
      );
      await transaction
        .insertInto(table)
        .values(values)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      counts[table] += rows.length;
    }
    for (const { name } of columns.filter(({ counted }) => counted)) {
      await sql`select setval(pg_get_serial_sequence(${table}, ${name}), max(${sql.ref(name)})) from ${sql.table(table)}`.execute(
        transaction,
      );
    }
    await sql`analyze ${sql.table(table)}`.execute(transaction);
  }
  return counts;
}
