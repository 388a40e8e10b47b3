import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { NODES } from "../line/crashing.js";
import { scratch } from "../support/scratch.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The settings of the `npm test` that started this are not a user's. */
const USERS = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$|VITEST)/.test(name)),
);

const run = async (cwd, [program, ...args], env = USERS) =>
  (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 1 << 26 })).stdout;

/** The project's files as they stand, with nothing installed or built. */
async function freshClone(folder) {
  const files = (await run(ROOT, ["git", "ls-files", "-zco", "--exclude-standard"])).split("\0").filter(Boolean);
  for (const file of files.filter((each) => existsSync(join(ROOT, each)))) cpSync(join(ROOT, file), join(folder, file));
  await run(folder, ["git", "init", "-q"]);
  await run(folder, ["git", "add", "-A"]);
  await run(folder, ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Start"]);
}

test.each([
  ["a packed tarball", async (clone) => [join(clone, (await run(clone, ["npm", "pack", "--silent"])).trim())]],
  ["a git URL", async (clone) => ["--install-links", `git+file://${clone}`]],
])("installed from %s, the demo passes on every supported Node", async (_, source) => {
  using folder = scratch();
  const [clone, prefix] = ["clone", "prefix"].map((name) => join(folder.path, name));
  await freshClone(clone);
  await run(folder.path, ["npm", "install", "--global", "--prefix", prefix, "--no-audit", ...(await source(clone))]);
  await run(folder.path, ["rm", "-rf", clone]);

  for (const [name, node] of Object.entries(NODES)) {
    const HOME = join(folder.path, name);
    mkdirSync(HOME);
    const env = { HOME, PATH: `${dirname(node)}:${prefix}/bin:/usr/bin:/bin` };
    const demo = JSON.parse(await run(HOME, ["jidoka", "demo", "--json"], env));
    expect(demo).toMatchObject({ status: "accepted", scripted: true });
    await run(demo.repository, ["jidoka", "verify", demo.branch], env);
  }
});
