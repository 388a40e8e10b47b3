import fc from "fast-check";
import { KINDS } from "./crew.js";
import { FAULTS } from "./faults.js";

const share = fc.nat(999).map((number) => number / 1000);
const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });
const cut = fc.record({ call: fc.integer({ min: 1, max: 4 }), share, exit: fc.nat(1) });
const timing = fc.record({ moments: fc.integer({ min: 1, max: 8 }), delay: fc.nat(60), a: share, b: share });

/** Every kind of work once, and those without effects twice. Two that ship would each move the other's base. */
export const EVERY_KIND = Object.keys(KINDS).flatMap((kind) => (kind === "ships" ? [kind] : [kind, kind]));

/** What a seed makes of a shift. Each round has every kind of fault once. */
export function planShift(seed, kinds, rounds) {
  const sample = (arbitrary, numRuns) => fc.sample(fc.noBias(arbitrary), { seed, numRuns });
  const cuts = sample(fc.array(cut, { maxLength: 2 }), kinds.length);
  const order = sample(shuffled(Object.keys(FAULTS)), rounds).flat();
  return {
    works: sample(shuffled(kinds), 1)[0].map((kind, at) => ({ number: at + 1, kind, cuts: cuts[at] })),
    faults: sample(timing, order.length).map((each, at) => ({ ...each, kind: order[at] })),
  };
}
