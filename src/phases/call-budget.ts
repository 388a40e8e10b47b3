import { setTimeout as sleep } from "node:timers/promises";
import type { Insertable } from "kysely";
import { type Amounts, budgetsOf, crowded, describeSpent, dollarsLeft, overspent } from "../dispatch/budget.js";
import { expectedOf, grantOf, spendingOf } from "../dispatch/budget-store.js";
import { takeTurnsOn } from "../ledger/shared.js";
import type { Ledger, Tables } from "../ledger/tables.js";
import type { Phase } from "./phase.js";
import { Halt } from "./stops.js";

const RETRY_MS = 500;

type Next = Halt | "wait" | "call";
type NewCall = Omit<Insertable<Tables["calls"]>, "reserved_usd" | "reserved_tokens" | "started_at">;

/** One call's dealings with the budgets. */
export class CallBudget<State> {
  #wanted: Amounts | undefined;
  /** As it stood when the call was reserved. */
  usdLeft: number | undefined;

  constructor(private readonly phase: Phase<State>) {}

  async #standing(ledger: Ledger) {
    const { run, config } = this.phase.execution.parts;
    const budgets = budgetsOf(config.limits, await grantOf(ledger, run));
    const spending = await spendingOf(ledger, run, Date.now());
    const spent = overspent(budgets, spending, this.#wanted);
    const reason = spent && describeSpent(spent, spending, run.id);
    const cause = spent?.span === "Day" ? "day-budget" : undefined;
    return {
      budgets,
      spending,
      halt: reason ? new Halt({ status: "blocked", reason, limit: "budget", cause }) : undefined,
    };
  }

  /** Records the call, its reservation and `before` in one transaction, once the budgets have room. */
  async reserve(call: NewCall, metered: boolean, before: Partial<State>): Promise<void> {
    const { phase } = this;
    const { ledger, signal } = phase.execution.parts;
    const wanted = (this.#wanted = await expectedOf(ledger, call, metered));
    const earlier = phase.state;
    const decide = async (from: Ledger): Promise<Next> => {
      const { budgets, spending, halt } = await this.#standing(from);
      this.usdLeft = dollarsLeft(budgets, spending, Boolean(call.billed));
      return halt ?? (crowded(budgets, spending, wanted) ? "wait" : "call");
    };
    for (;;) {
      let next = "wait" as Next;
      await phase.remember(before, async (transaction) => {
        await takeTurnsOn(transaction, "budgets");
        if ((next = await decide(transaction)) !== "call") return;
        const reserved = { reserved_usd: wanted.usd, reserved_tokens: wanted.tokens, started_at: Date.now() };
        await transaction
          .insertInto("calls")
          .values({ ...call, ...reserved })
          .execute();
      });
      if (next === "call") return;
      phase.state = earlier;
      await phase.remember({});
      if (next instanceof Halt) throw next;
      phase.notice("The budget is nearly spent, so this call waits for those under way.");
      do await sleep(RETRY_MS, undefined, { signal });
      while ((await decide(ledger)) === "wait");
    }
  }

  /** The stop, if a budget has run out since the call began. */
  async spent(ledger: Ledger): Promise<Halt | undefined> {
    return (await this.#standing(ledger)).halt;
  }
}
