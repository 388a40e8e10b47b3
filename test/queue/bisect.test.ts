import fc from "fast-check";
import { expect, test } from "vitest";
import { afterCheck, MOST_IN_BATCH, nextBatch } from "../../src/delivery/queue/bisect.js";

const SEEDED = { seed: 7, numRuns: 300 };
const named = (count) => Array.from({ length: count }, (_, at) => `c${at}`);

/** Works a queue to its end. `passes` is given all that would be on the branch. */
function work(changes, passes, conflicting = []) {
  const [landed, held, batches] = [[], [], []];
  let [waiting, suspects] = [changes, []];
  while (waiting.length > 0) {
    const batch = nextBatch({ waiting, suspects, conflicting });
    const green = passes([...landed, ...batch]);
    const after = afterCheck(suspects, batch, green);
    expect(batches.push({ batch, green, on: [...landed] })).toBeLessThan(1000);
    if (green) landed.push(...batch);
    if (after.blamed) held.push(after.blamed);
    suspects = after.suspects;
    waiting = waiting.filter((each) => !landed.includes(each) && !held.includes(each));
  }
  return { landed, held, batches };
}

test("compatible changes take one check for each full batch", () => {
  for (const count of [1, 16, MOST_IN_BATCH, MOST_IN_BATCH + 1, 100])
    expect(work(named(count), () => true).batches).toHaveLength(Math.ceil(count / MOST_IN_BATCH));
});

test("one bad change is found by halving, wherever it stands", () => {
  for (let count = 1; count <= MOST_IN_BATCH; count++) {
    for (const bad of named(count)) {
      const { held, batches } = work(named(count), (tree) => !tree.includes(bad));
      expect(held).toEqual([bad]);
      expect(batches.length).toBeLessThanOrEqual(Math.ceil(Math.log2(count)) + 3);
    }
  }
});

test("whichever sets of changes fail together, the outcome is that of checking them one by one", () => {
  const clashes = fc.array(fc.subarray(named(40), { minLength: 1, maxLength: 3 }), { maxLength: 8 });
  fc.assert(
    fc.property(clashes, (sets) => {
      const passes = (tree) => !sets.some((set) => set.every((each) => tree.includes(each)));
      const oneByOne = named(40).reduce((tree, each) => (passes([...tree, each]) ? [...tree, each] : tree), []);
      expect(work(named(40), passes).landed).toEqual(oneByOne);
    }),
    SEEDED,
  );
});

test("with checks that answer at random, each change is settled once, and is held only by a red check of its own", () => {
  fc.assert(
    fc.property(fc.infiniteStream(fc.boolean()), fc.subarray(named(20)), (answers, conflicting) => {
      const { landed, held, batches } = work(named(20), () => answers.next().value, conflicting);
      expect([...landed, ...held].sort()).toEqual(named(20).sort());
      expect(held).toEqual(batches.flatMap(({ batch, green }) => (!green && batch.length === 1 ? batch : [])));
      const last = batches.slice(batches.length - conflicting.length);
      expect(last.map(({ batch }) => batch)).toEqual(conflicting.map((each) => [each]));
    }),
    SEEDED,
  );
});
