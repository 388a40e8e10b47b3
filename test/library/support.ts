import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

// The built package through its own exports, as a user loads it.
const load = createRequire(import.meta.url);
export const { createFactory, envelopes, gates, z } = load("jidoka");
export const { rehearse } = load("jidoka/testing");

export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));

const IMPORTS = 'import { defineWorkflow, envelopes, gates, z } from "jidoka";';

/** The file of a workflow with this body, which starts on line 3. */
export const workflow = (name, body) => ({
  [`.jidoka/workflows/${name}.ts`]: `${IMPORTS}\nexport default defineWorkflow(async (run) => {\n${body}\n});\n`,
});

export const ACCEPT = 'return run.finish({ accepted: true, reason: "done" });';
