import { test } from "vitest";
import { EFFECTS, MISHAPS, RARER_EFFECTS, shipThrough } from "../delivery/crashes.js";

const cases = [...EFFECTS, ...RARER_EFFECTS].flatMap((effect) => MISHAPS.map((mishap) => [effect, mishap]));

test.concurrent.for(cases)("%s happens once: %s", (mishap) => shipThrough([mishap]));
