#!/usr/bin/env node
import module from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";

// Node 22 and later keep compiled code between starts; by default in the temporary folder, which is shared and wiped.
module.enableCompileCache?.(join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "jidoka/compiled"));
const { main } = await import("./cli/main.js");
process.exitCode = await main(process.argv.slice(2));
