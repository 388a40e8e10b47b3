import { describe } from "vitest";
import { fuzzEveryParser } from "../fuzz/campaign.js";

const seed = Number(process.env.FUZZ_SEED ?? 2);

// At 128 kB, work that grows with the square of the input passes the cap, and linear work is far below it.
describe("many inputs", () =>
  fuzzEveryParser({ seed, size: 128 << 10, pumps: 500, mutations: 5000, seconds: 2, megabytes: 256 }));

describe("large inputs", () =>
  fuzzEveryParser({ seed, size: 4 << 20, pumps: 10, mutations: 0, seconds: 20, megabytes: 1024 }));
