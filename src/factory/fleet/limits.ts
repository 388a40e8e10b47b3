import type { Limits } from "../../engine/engine.js";
import { getFact, restateFact } from "../../ledger/store.js";
import type { Factory } from "../factory.js";

/** JSON has no Infinity. */
type Stored = Record<"total" | "perRepository" | "reviewRoom", number | null>;

const KEY = "limits";

/** The server's limits hold for every runner, also while it is down. */
export const publishLimits = ({ ledger }: Factory, { total, perRepository, reviewRoom }: Limits): Promise<void> =>
  restateFact(ledger, KEY, { total, perRepository, reviewRoom });

export async function publishedLimits({ ledger }: Factory): Promise<Pick<Limits, keyof Stored>> {
  const stored = await getFact<Stored>(ledger, KEY);
  const of = (key: keyof Stored) => stored?.[key] ?? Infinity;
  return { total: of("total"), perRepository: of("perRepository"), reviewRoom: of("reviewRoom") };
}
