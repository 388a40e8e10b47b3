import { expect, test } from "vitest";
import { EVERY_KIND, planShift } from "../endurance/campaign.js";
import { runShift } from "../endurance/shift.js";

const FAULTS = Number(process.env.JIDOKA_TEST_FAULTS ?? 1000);
const FIRST_SEED = Number(process.env.JIDOKA_TEST_SEED ?? 1);
/** A shift spends most of its time waiting. */
const SHIFTS_AT_ONCE = 4;

test(`${FAULTS} faults lose no work, accept no bad work, repeat no effect and leak no process`, async () => {
  const [struck, failures] = [{}, []];
  const total = () => Object.values(struck).reduce((sum, count) => sum + count, 0);
  let shifts = 0;
  async function takeShifts() {
    while (total() < FAULTS && failures.length === 0) {
      const seed = FIRST_SEED + shifts++;
      const counts = await runShift(planShift(seed, EVERY_KIND, 100)).catch(
        (cause) => void failures.push(new Error(`The shift with seed ${seed} failed.`, { cause })),
      );
      for (const [kind, count] of Object.entries(counts ?? {})) struck[kind] = (struck[kind] ?? 0) + count;
      console.log(`seed ${seed}: ${total()} faults so far`);
    }
  }
  await Promise.all(Array.from({ length: SHIFTS_AT_ONCE }, takeShifts));
  if (failures.length > 0) throw new AggregateError(failures);
  console.log({ shifts, runs: shifts * EVERY_KIND.length, faults: total(), ...struck });
  for (const [kind, count] of Object.entries(struck)) expect(count, kind).toBeGreaterThan(FAULTS / 20);
}, 7_200_000);
