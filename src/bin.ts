#!/usr/bin/env node
import { CompiledCode } from "./system/compiled-code.js";

const args = process.argv.slice(2);
const code = new CompiledCode(new URL("program/main.cjs", import.meta.url), process.env);
const { main } = code.exports as typeof import("./cli/main.js");
process.exitCode = await main(args);
await code.keep(process.exitCode === 0 ? args.find((word) => /^[a-z]{1,20}$/.test(word)) : undefined);
// With nothing left to do, Node would still take its heap apart.
process.once("beforeExit", () => process.exit());
