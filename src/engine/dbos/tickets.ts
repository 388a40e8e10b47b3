import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { digest } from "../../core/hash.js";
import { sideBySide, takeTurnsOn } from "../../ledger/shared.js";
import { getFact, setFact } from "../../ledger/store.js";
import type { Ledger } from "../../ledger/tables.js";
import { dueAt } from "../arrange.js";
import { type Entry, ENTRY, type Policy } from "../engine.js";
import { canDo, type Runner, runnersAtWork } from "../members.js";

/** A ticket is one DBOS workflow that says "execute this run". Whichever of a run's tickets is taken first counts. */
export const TICKET = { application: "jidoka", workflow: "execute", version: "tickets-1" };

/** How long the runner that has a run warm has it to itself. */
const HEAD_START_MS = 1500;
const BATCH = 1000;
/** Runs that have begun go before those that have not. */
const NOT_BEGUN = 1_000_000_000;

/** Runners that can do the same share a queue, whose limit for each worker is their capacity. */
export const poolQueue = ({ offers, capacity }: Pick<Runner, "offers" | "capacity">): string =>
  `pool-${digest([offers, capacity], 12)}`;

export const ownQueue = ({ id }: Pick<Runner, "id">): string => `own-${id}`;

const withoutTicket = (ledger: Ledger) =>
  ledger
    .selectFrom("runs")
    .where(sql<boolean>`ticket is null and (status in ('queued', 'interrupted') or wake_at is not null)`);

export const anyWithoutTicket = async (ledger: Ledger): Promise<boolean> =>
  (await withoutTicket(ledger).select("seq").orderBy("seq").limit(1).execute()).length > 0;

/** The runner with a free place that last had the run, or else its repository. None if all are as good. */
function warmest(run: Entry & { home: string | null }, able: Runner[], room: Map<string, number>): Runner | undefined {
  if (able.length < 2) return undefined;
  const roomOf = ({ id }: Runner) => room.get(id) ?? 0;
  const free = able.filter((runner) => roomOf(runner) > 0).sort((a, b) => roomOf(b) - roomOf(a));
  const isWarm = ({ warm }: Runner) => warm.includes(run.repository);
  return free.find(({ home }) => run.home?.startsWith(home)) ?? (free.every(isWarm) ? undefined : free.find(isWarm));
}

async function roomOn(ledger: Ledger, runners: Runner[]): Promise<Map<string, number>> {
  const room = new Map(runners.map(({ id, capacity }) => [id, capacity]));
  const taken = await sql<{ id: string }>`
    select owner as id from runs where status = 'running'
    union all select substr(queue_name, 5) from dbos.workflow_status
    where status = 'ENQUEUED' and queue_name = any(${runners.map(ownQueue)})`.execute(ledger);
  for (const { id } of taken.rows) room.set(id, (room.get(id) ?? 0) - 1);
  return room;
}

/** A new kind of runner has no ticket for what already waits, so every run gets new ones. */
async function noticePools(ledger: Ledger, runners: Runner[]): Promise<void> {
  const pools = [...new Set(runners.map(poolQueue))];
  const known = (await getFact<string[]>(ledger, "pools")) ?? [];
  const isNew = pools.some((pool) => !known.includes(pool));
  if (isNew) await ledger.updateTable("runs").set({ ticket: null }).where("ticket", "is not", null).execute();
  if (isNew || pools.length !== known.length) await setFact(ledger, "pools", pools);
}

/** Gives runs that wait a ticket in the queue of each pool that can do them. True if more may be left. */
export const issueTickets = (from: Ledger, policy: Policy): Promise<boolean> =>
  sideBySide(from, async (ledger) => {
    await takeTurnsOn(ledger, "tickets");
    const runners = await runnersAtWork(ledger);
    await noticePools(ledger, runners);
    const waiting = withoutTicket(ledger).select([...ENTRY, "seq", "home"]);
    const runs = await waiting.orderBy("seq").limit(BATCH).forUpdate().skipLocked().execute();
    if (runs.length === 0) return false;
    const [mark, now, room] = [randomUUID(), Date.now(), await roomOn(ledger, runners)];
    const tickets = runs
      .filter((run) => run.served === 1 || policy.adopts(run))
      .flatMap((run) => {
        const able = runners.filter((runner) => canDo(runner, run));
        const [due, first] = [Math.max(dueAt(run), now), warmest(run, able, room)];
        const priority = run.seq + (run.head === null && run.status === "queued" ? NOT_BEGUN : 0);
        const ticket = (queue: string, at: number) => {
          return { run: run.id, repository: run.repository, queue, priority, at: at > now ? at : null };
        };
        const pools = [...new Set(able.map(poolQueue))].map((pool) => ticket(pool, first ? due + HEAD_START_MS : due));
        if (first && due === now) room.set(first.id, (room.get(first.id) ?? 0) - 1);
        return first ? [ticket(ownQueue(first), due), ...pools] : pools;
      });
    await sql`
      select count(dbos.enqueue_workflow(
        workflow_name => ${TICKET.workflow}, app_version => ${TICKET.version}, application_name => ${TICKET.application},
        queue_name => queue, queue_partition_key => repository, priority => priority, delay_until_epoch_ms => at,
        workflow_id => concat_ws(' ', run, ${mark}::text, queue), positional_args => array[to_json(run), to_json(${mark}::text)]))
      from json_to_recordset(${JSON.stringify(tickets)})
        as tickets(run text, repository text, queue text, priority integer, at bigint)`.execute(ledger);
    await sql`update runs set ticket = ${mark} where id = any(${runs.map(({ id }) => id)})`.execute(ledger);
    return runs.length === BATCH;
  });

/** Voids a run's tickets, so that it gets new ones. It keeps its place in the line. */
export async function handBack(ledger: Ledger, run: string, mark: string): Promise<void> {
  await ledger.updateTable("runs").set({ ticket: null }).where("id", "=", run).where("ticket", "=", mark).execute();
}

/** Hands back each run whose ticket ended in a fault before it could. */
export async function handBackForgotten(ledger: Ledger): Promise<void> {
  await sql`
    update runs set ticket = null from dbos.workflow_status ended
    where application_name = ${TICKET.application} and ended.status not in ('ENQUEUED', 'DELAYED', 'PENDING')
      and runs.id = split_part(workflow_uuid, ' ', 1) and runs.ticket = split_part(workflow_uuid, ' ', 2)`.execute(
    ledger,
  );
}

/** Tickets that have been used, or whose run has moved on or has new ones. */
export async function spentTickets(ledger: Ledger): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select workflow_uuid as id from dbos.workflow_status ticket
    where application_name = ${TICKET.application} and ticket.status <> 'PENDING' and not exists (
      select from runs
      where runs.id = split_part(workflow_uuid, ' ', 1) and runs.ticket = split_part(workflow_uuid, ' ', 2))`.execute(
    ledger,
  );
  return rows.map(({ id }) => id);
}

/** Tickets in the hands of this member, or of one that has gone. */
export async function heldTickets(ledger: Ledger, member: string) {
  const { rows } = await sql<{ id: string; queue: string; holder: string }>`
    select workflow_uuid as id, queue_name as queue, executor_id as holder from dbos.workflow_status
    where application_name = ${TICKET.application} and status = 'PENDING'
      and (executor_id = ${member} or executor_id not in (select id from members))`.execute(ledger);
  return rows;
}
