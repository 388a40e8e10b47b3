import type { Engine } from "../engine.js";
import { queue, standings } from "../line.js";
import { canDo, runnersAtWork } from "../members.js";
import { type Offer, type Station, work } from "./work.js";

/** The engine for several machines. Only a process that works loads DBOS: any other just writes to the ledger. */
export function dbosEngine(station: Station, offer: Offer = { offers: [], capacity: 1 }): Engine {
  const { ledger } = station;
  return {
    queue: (run, at) => queue(ledger, run, at),
    work: (worker) => work(station, offer, worker),
    async standings(policy) {
      const runners = await runnersAtWork(ledger);
      const known = new Map<string | null, boolean>();
      return standings(ledger, policy, (run) => {
        const possible = known.get(run.needs) ?? runners.some((runner) => canDo(runner, run));
        known.set(run.needs, possible);
        return possible;
      });
    },
  };
}
