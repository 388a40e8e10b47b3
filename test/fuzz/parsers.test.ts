import { fuzzEveryParser } from "./campaign.js";

fuzzEveryParser({ seed: 1, size: 64 << 10, pumps: 8, mutations: 60, seconds: 3, megabytes: 256 });
