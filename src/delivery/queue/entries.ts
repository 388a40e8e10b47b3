import type { Selectable } from "kysely";
import { appendInTurn, eventOf } from "../../ledger/events.js";
import { CODE } from "../../ledger/runs.js";
import type { Ledger, Tables } from "../../ledger/tables.js";
import { currentFence, pass } from "../../system/fence.js";
import type { Write } from "../status.js";

export type Entry = Selectable<Tables["landings"]>;

export type Move = Pick<Entry, "state"> & Partial<Pick<Entry, "reason" | "trial" | "landed_as" | "revision">>;

export const isOpen = ({ state }: Entry): boolean => state === "waiting" || state === "checking";

/** A run that merges its own pull request is its own trial. The queue gives it a place, and never merges it. */
export const isShip = ({ run, trial }: Pick<Entry, "run" | "trial">): boolean => run === trial;

/** On a shared ledger, a queue's target says after a space whose local branch it is. */
export const branchIn = (target: string): string => target.replace(/ .*/, "");

/** The merge queue of one branch of one repository, as the ledger holds it. */
export class Entries {
  constructor(
    private readonly ledger: Ledger,
    readonly queue: Pick<Entry, "repository" | "target">,
    private readonly write: Write = (body) =>
      ledger.transaction().execute((transaction) => (pass(currentFence()), body(transaction))),
  ) {}

  #all(ledger = this.ledger) {
    const { repository, target } = this.queue;
    const rows = ledger.selectFrom("landings").selectAll().orderBy("seq");
    return rows.where("repository", "=", repository).where("target", "=", target);
  }

  of(runs: string[]): Promise<Entry[]> {
    return this.#all().where("run", "in", runs).execute();
  }

  /** What `land` was asked for and has not landed, held changes too. */
  async unlanded(): Promise<Entry[]> {
    return (await this.#all().where("state", "!=", "landed").execute()).filter((entry) => !isShip(entry));
  }

  /** The pull requests in line. */
  async ships(): Promise<Entry[]> {
    return (await this.#all().whereRef("trial", "=", "run").where("state", "!=", "landed").execute()).filter(isOpen);
  }

  #moved(run: string, actor: string, from: string, { state, reason = "" }: Move) {
    return eventOf(run, null, { type: "move", actor, from, to: `${state} (${branchIn(this.queue.target)})`, reason });
  }

  /** A change that is in line keeps its place. Any other joins at the end. */
  add(changes: Pick<Entry, "run" | "revision" | "trial">[], actor: string): Promise<void> {
    return this.write(async (ledger) => {
      for (const change of changes) {
        const earlier = await this.#all(ledger).where("run", "=", change.run).executeTakeFirst();
        if (earlier && isOpen(earlier) && isShip(earlier) === isShip(change)) continue;
        if (earlier) await ledger.deleteFrom("landings").where("seq", "=", earlier.seq).execute();
        const [fresh, now] = [{ state: "waiting" as const, reason: "" }, Date.now()];
        await ledger
          .insertInto("landings")
          .values({ ...this.queue, ...change, ...fresh, actor, queued_at: now, updated_at: now })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
        await appendInTurn(ledger, this.#moved(change.run, actor, earlier?.state ?? "accepted", fresh));
      }
    });
  }

  /** Nothing moves a landed entry: only the branch can say that it is not there. */
  async move(entries: Entry[], move: Move): Promise<void> {
    if (entries.length === 0) return;
    await this.write(async (ledger) => {
      const places = entries.map(({ seq }) => seq);
      for (const entry of await this.#all(ledger).where("seq", "in", places).execute()) {
        if (entry.state === "landed") continue;
        const changes = { reason: "", ...move, updated_at: Date.now() };
        await ledger.updateTable("landings").set(changes).where("seq", "=", entry.seq).execute();
        if (entry.state !== move.state) await appendInTurn(ledger, this.#moved(entry.run, CODE, entry.state, move));
      }
    });
  }
}
