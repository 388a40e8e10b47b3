import { fileURLToPath } from "node:url";
import { defineConfig } from "tsdown";

export default defineConfig({
  entry: ["src/{bin,index,testing}.ts"],
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: false,
  alias: { jidoka: fileURLToPath(new URL("src/index.ts", import.meta.url)) },
  logLevel: "warn",
  // Everything that is plain JavaScript is bundled: a few files start faster than many.
  deps: { alwaysBundle: [/^zod/], onlyBundle: false },
  plugins: [
    {
      // Messages are in English, and zod's other languages are a third of its size.
      name: "english-zod",
      load: (id) => (id.endsWith("/zod/v4/locales/index.js") ? 'export { default as en } from "./en.js";' : null),
    },
  ],
});
