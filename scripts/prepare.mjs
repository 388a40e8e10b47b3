// Builds dist/ for `npm pack` and for installs from a git URL, where npm may not have installed the build tools.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// A global install passes its settings down, and they would send the build tools to the global folder.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(global|prefix|location|omit|dry_run)$/i.test(name)),
);
const run = (command) => execSync(command, { env, stdio: ["ignore", 2, 2] });

if (!existsSync("node_modules/tsdown")) run("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
run("npm run --silent build");
