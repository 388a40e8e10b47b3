import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildFailure, type Message, type Plugin } from "esbuild";
import { JidokaError } from "../core/errors.js";
import { sha256 } from "../core/hash.js";
import type { Bundle } from "../system/bundle.js";
import { survey, type Survey } from "./survey.js";

export interface Compiled extends Survey {
  bundle: Bundle;
  /** The hash of each file that went in, by its path. */
  inputs: Record<string, string>;
}

const ERRORS_SHOWN = 10;

function workflowImports(starters: string, inputs: Compiled["inputs"]): Plugin {
  return {
    name: "jidoka",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^jidoka$/ }, ({ path }) => ({ path, external: true }));
      // A library keeps the zod that it was installed with.
      esbuild.onResolve({ filter: /^zod(\/v4)?$/ }, ({ importer }) =>
        importer.includes("/node_modules/") ? undefined : { path: "zod", external: true },
      );
      esbuild.onResolve({ filter: /^jidoka\/workflows\/[\w-]+$/ }, ({ path, kind }) =>
        esbuild.resolve(path.replace("jidoka/workflows", "."), { kind, resolveDir: starters }),
      );
      // Read here, so that the hash is of the very bytes that were compiled.
      esbuild.onLoad({ filter: /./, namespace: "file" }, ({ path }) => {
        const contents = readFileSync(path);
        inputs[path] = sha256(contents);
        return { contents, loader: "default" };
      });
    },
  };
}

function describe(file: string, { location, text }: Message): string {
  const plain = text.startsWith("Top-level await")
    ? "await is allowed only inside the workflow's function"
    : text.startsWith('"import.meta"')
      ? "import.meta is not available, since a run keeps its own copy of the workflow. Import the file that you need"
      : text;
  return `${location?.file ?? file}:${location?.line ?? 1}: ${plain}`;
}

/** Bundles `file`, which is relative to `root`, with all that it imports but jidoka, zod and Node's own modules. */
export async function compileWorkflow(root: string, file: string, starters: string): Promise<Compiled> {
  const inputs = {};
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [join(root, file)],
    outfile: "workflow.js",
    write: false,
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node20",
    supported: { "dynamic-import": false },
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
    // The project's own tsconfig is about other code.
    tsconfigRaw: { compilerOptions: { alwaysStrict: true } },
    loader: { ".md": "text", ".txt": "text" },
    logOverride: { "empty-import-meta": "error" },
    plugins: [workflowImports(starters, inputs)],
  }).catch((cause: unknown) => {
    const { errors } = cause as Partial<BuildFailure>;
    if (!errors) throw cause;
    const lines = errors.slice(0, ERRORS_SHOWN).map((error) => describe(file, error));
    throw new JidokaError("bad_workflow", { message: lines.join("\n"), next: "Correct that and try again.", cause });
  });
  const output = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const bundle = { code: output(".js"), map: output(".map") };
  return { bundle, inputs, ...survey(bundle) };
}
