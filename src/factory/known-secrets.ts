import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import { pick } from "../core/json.js";
import { secretsInFile, secretsPassedOn } from "../core/secret-values.js";
import { readText } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";

/** A larger `copy` file is data, and is not searched for secrets. */
const LARGEST_SETTINGS = 64 << 10;
/** So are the further files of a `copy` folder. */
const MOST_IN_A_FOLDER = 200;

const statsOf = (path: string) => statSync(path, { throwIfNoEntry: false });
const depthOf = (path: string) => path.split("/").length;

/** The small files that one entry of `copy` brings, topmost first. A tracked file is source, and is not copied. */
async function settingsAt({ copies, git }: Repository, entry: string): Promise<string[]> {
  const isSettings = (path: string) => {
    const stats = statsOf(join(copies, path));
    return stats?.isFile() && stats.size <= LARGEST_SETTINGS;
  };
  if (!statsOf(join(copies, entry))?.isDirectory()) return [entry].filter(isSettings);
  const tracked = new Set(await git.fields(["--literal-pathspecs", "ls-files", "-z", "--", entry]));
  return readdirSync(join(copies, entry), { recursive: true, encoding: "utf8" })
    .map((name) => join(entry, name))
    .filter((path) => !tracked.has(path) && isSettings(path))
    .sort((one, other) => depthOf(one) - depthOf(other))
    .slice(0, MOST_IN_A_FOLDER);
}

/** The secrets that a config hands to agents: in its `copy` files, and in its providers' variables. */
export async function secretsHandedOver(repository: Repository, config: Config, env: NodeJS.ProcessEnv) {
  const files = await Promise.all(config.copy.map((entry) => settingsAt(repository, entry)));
  return [
    ...files.flat().flatMap((path) => secretsInFile(readText(join(repository.copies, path)) ?? "")),
    ...Object.values(config.providers).flatMap((each) => secretsPassedOn(pick(env, each.env))),
  ];
}
