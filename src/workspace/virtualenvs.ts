import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toRaw } from "./raw-path.js";

/** A script or a path file is small; anything larger is a program. */
const MOST_BYTES = 1 << 20;
const POINTS_AT_SOURCE = /\.(pth|egg-link)$|^__editable__.*\.py$/;

const inside = (folder: string): string[] =>
  lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];

function filesWithPaths(venv: string): string[] {
  const sites = inside(join(venv, "lib")).map((python) => join(venv, "lib", python, "site-packages"));
  return [
    ...inside(join(venv, "bin")).map((name) => join(venv, "bin", name)),
    ...sites.flatMap((site) => inside(site).flatMap((name) => (POINTS_AT_SOURCE.test(name) ? join(site, name) : []))),
  ];
}

/**
 * A virtualenv names the place where it was made, in its scripts and its editable installs. This points those among
 * `folders` at `root`, to which they have been copied from `was`.
 */
export function relocateVirtualenvs(root: string, folders: string[], was: string): void {
  const [from, to] = [toRaw(was), toRaw(root)];
  const path = new RegExp(`(?<![\\w./-])${from.replace(/[^\w/]/g, "\\$&")}(?![\\w.-])`, "g");
  const venvs = folders.map((folder) => join(realpathSync(root), folder));
  for (const file of venvs.filter((venv) => existsSync(join(venv, "pyvenv.cfg"))).flatMap(filesWithPaths)) {
    const stats = lstatSync(file);
    // Setup may have left a link to anywhere on this machine.
    if (!stats.isFile() || stats.size > MOST_BYTES || realpathSync(file) !== file) continue;
    const text = readFileSync(file, "latin1");
    if (text.includes(from) && !text.includes("\0"))
      writeFileSync(
        file,
        text.replace(path, () => to),
        "latin1",
      );
  }
}
