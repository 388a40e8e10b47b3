import { sql } from "kysely";
import type { Fleet } from "./fleet.js";

// A lock is a fact that names a member. It is free once that member's lease has been ended.

const HOLDER_LIVES = sql<boolean>`exists (select from members where to_json(members.id)::text = facts.value)`;

const keyOf = (name: string) => `lock ${name}`;

/** The locks that this process holds or is taking. A row that names it beyond these was left by a failed release. */
const inHand = new Set<string>();

export async function tryFleetLock({ ledger, lease }: Fleet, name: string) {
  const [key, value, fence] = [keyOf(name), JSON.stringify(lease.id), lease.fence()];
  if (inHand.has(value + key) || fence.signal.aborted) return undefined;
  inHand.add(value + key);
  const release = async () => {
    const mine = ledger.deleteFrom("facts").where("key", "=", key).where("value", "=", value);
    await mine.execute().catch(() => {});
    inHand.delete(value + key);
  };
  const isFree = sql<boolean>`(facts.value = ${value} or not ${HOLDER_LIVES})`;
  let taken;
  try {
    taken = await ledger
      .insertInto("facts")
      .values({ key, value, updated_at: Date.now() })
      .onConflict((conflict) => conflict.column("key").doUpdateSet({ value }).where(isFree))
      .returning("key")
      .executeTakeFirst();
  } finally {
    if (!taken) inHand.delete(value + key);
  }
  if (taken && fence.left() > 0) return { fence, [Symbol.asyncDispose]: release };
  return taken && release().then(() => undefined);
}

export async function isFleetLocked({ ledger }: Fleet, name: string): Promise<boolean> {
  const held = ledger.selectFrom("facts").select("key").where("key", "=", keyOf(name)).where(HOLDER_LIVES);
  return (await held.executeTakeFirst()) !== undefined;
}
