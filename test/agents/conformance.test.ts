import { conformance } from "./conformance.js";

// test/long/agents.test.ts runs the other parts.
for (const type of ["claude", "codex", "pi", "antigravity", "command"]) conformance(type, ["core", "errors"]);
