import { defineConfig } from "tsdown";

// Bundled, so that users get the public types alone, and need none of the packages that the engine's own types name.
export default defineConfig({
  entry: ["src/{index,testing}.ts"],
  outDir: "dist/types",
  fixedExtension: false,
  dts: { emitDtsOnly: true, compilerOptions: { incremental: false, noCheck: true } },
  banner: { dts: '/// <reference lib="esnext.disposable" />' },
  deps: { onlyBundle: false },
});
