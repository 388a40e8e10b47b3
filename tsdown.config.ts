import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type Rolldown, type UserConfig } from "tsdown";
import { compileWorkflow } from "./src/factory/compile.ts";
import { asScript } from "./src/system/compiled-code.ts";

// A run stores its workflow's bundle, a starter's too, so that an upgrade never changes its steps.
const starters: Rolldown.Plugin = {
  name: "starters",
  async generateBundle() {
    const folder = join(import.meta.dirname, "workflows");
    for (const file of readdirSync(folder)) {
      const compiled = await compileWorkflow(import.meta.dirname, `workflows/${file}`, folder);
      const source = JSON.stringify({ ...compiled, inputs: {} });
      this.emitFile({ type: "asset", fileName: `workflows/${basename(file, ".ts")}.json`, source });
    }
  },
};

// Messages are in English, and zod's other languages are a third of its size.
const englishZod: Rolldown.Plugin = {
  name: "english-zod",
  load: (id) => (id.endsWith("/zod/v4/locales/index.js") ? 'export { default as en } from "./en.js";' : null),
};

// Octokit paces its requests with Bottleneck, which would hold one back for as long as the clock had been set back.
const steadyPacing: Rolldown.Plugin = {
  name: "steady-pacing",
  transform: {
    filter: { id: /\/bottleneck\/light\.js$/ },
    handler: (code) => code.replaceAll("Date.now()", "performance.now()"),
  },
};

const scripts: Rolldown.Plugin = {
  name: "scripts",
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle)) if (file.type === "chunk") file.code = asScript(file.code);
  },
};

const shared = {
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: false,
  alias: { jidoka: fileURLToPath(new URL("src/index.ts", import.meta.url)) },
  logLevel: "warn",
  // Everything that is plain JavaScript is bundled: a few files start faster than many.
  deps: { alwaysBundle: [/^zod/], onlyBundle: false },
  plugins: [englishZod],
} satisfies UserConfig;

// Left alone, what every run loads is a hundred small files. Each group also takes what it imports.
const START = { name: "start", priority: 2, test: /src\/cli\/main\.ts$/ };
const LINE = {
  name: "line",
  priority: 1,
  test: /src\/(cli\/(session|actions\/run)|factory\/(factory|execute|submit))\.ts$/,
};

export default defineConfig([
  {
    ...shared,
    entry: ["src/{index,testing}.ts"],
    plugins: [englishZod, steadyPacing, starters],
    outputOptions: { codeSplitting: { groups: [LINE] } },
  },
  { ...shared, entry: ["src/bin.ts"] },
  // The command line is CommonJS, since only for that can bin.js keep the compiled code.
  {
    ...shared,
    entry: ["src/cli/main.ts"],
    format: "cjs",
    plugins: [englishZod, steadyPacing, scripts],
    outDir: "dist/program",
    outputOptions: {
      codeSplitting: { groups: [START, LINE] },
      strict: true,
      dynamicImportInCjs: false,
      comments: false,
    },
  },
]);
