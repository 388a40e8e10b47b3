import { fileURLToPath } from "node:url";

export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));

const IMPORTS = 'import { defineWorkflow, envelopes, gates, z } from "jidoka";';

/** The file of a workflow with this body, which starts on line 3. */
export const workflow = (name, body) => ({
  [`.jidoka/workflows/${name}.ts`]: `${IMPORTS}\nexport default defineWorkflow(async (run) => {\n${body}\n});\n`,
});

export const ACCEPT = 'return run.finish({ accepted: true, reason: "done" });';
