// Fills a ledger with copies of one real run.
import { join } from "node:path";
import Database from "libsql";

export const APART_MS = 250_000;
export const seededId = (kind, number) => kind + String(number).padStart(9, "0");

/** SQL for the status of copy `n`: of 50, one needs a person and six were rejected. */
export const MIXED = "case when n % 50 = 0 then 'blocked' when n % 8 = 0 then 'rejected' else 'accepted' end";

/**
 * Copies a run `count` times, with its work, phases, calls and events. The copies end now, and are spread over the run's
 * own repository and nine others. `changes` gives SQL for columns of `runs`, in which `n` is the copy's number.
 */
export function seedRuns(stateFolder, run, count, { changes = {}, events = 0 } = {}) {
  const ledger = new Database(join(stateFolder, "ledger.db"));
  const time = `(${Date.now()} - (${count} - n) * ${APART_MS})`;
  const [id, work] = ["printf('r%09d', n)", "printf('w%09d', n)"];
  const repository = "case when n % 10 = 1 then t.repository else 'repository' || (n % 10) end";
  const copy = (table, changed, where) => {
    const columns = ledger.prepare(`pragma table_info(${table})`).all();
    const values = columns.map(({ name }) => changed[name] ?? `t."${name}"`);
    ledger.exec(
      `insert into ${table} select ${values} from numbers cross join (select * from ${table} where ${where}) t`,
    );
  };
  ledger.exec(`pragma cache_size = -500000; begin; create temp table numbers as
    with recursive c(n) as (select 1 union all select n + 1 from c where n < ${count}) select n from c;
    insert into repositories (id, path, created_at)
    select 'repository' || (n % 10), '/code/' || n, 0 from numbers where n <= 10 and n > 1`);
  const own = `run = '${run}'`;
  const body = JSON.stringify({ type: "agent", event: { type: "text", text: "Reading the code. ".repeat(8) } });
  for (let { held } = ledger.prepare(`select count(*) as held from events where ${own}`).get(); held < events; held++)
    ledger.prepare("insert into events (run, type, body, time) values (?, 'agent', ?, 0)").run(run, body);
  copy("works", { id: work, repository, created_at: time }, `id = (select work from runs where id = '${run}')`);
  const times = { created_at: time, updated_at: time };
  copy("runs", { seq: "null", id, work, repository, title: "'Work ' || n", ...times, ...changes }, `id = '${run}'`);
  copy("phases", { run: id, started_at: time, ended_at: `${time} + 1000` }, own);
  copy("calls", { id: "t.id || n", run: id, work, repository, usd: "0.1", started_at: time }, own);
  copy("events", { id: "null", run: id, time }, own);
  // libsql lets go of the file only when it is collected. Folding a write-ahead log in then would look like a use of the home.
  ledger.exec("commit; pragma journal_mode = delete");
  ledger.close();
}
