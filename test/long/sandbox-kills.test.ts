import { describe } from "vitest";
import { processContract } from "../sandbox/conformance.js";

// A kill at every millisecond of a sandbox's making, several times over.
const killDelays = Array.from({ length: 150 }, (_, index) => index % 25);

describe.for(["auto", "none"])("the sandbox %s", (type) => processContract({ settings: { type }, killDelays }));
