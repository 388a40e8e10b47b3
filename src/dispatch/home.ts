import { lstatSync, openSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeWay } from "../system/files.js";
import { openPlain } from "../system/plain-file.js";

const DEEPEST = 4;

/** A conversation's home, as seen from outside the sandbox. The agent can write there, so no link is ever followed. */
export class Home {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  /** Makes way for a file, replacing whatever stands where its folders belong. Only while no agent runs. */
  clear(path: string): string {
    return makeWay(this.#root, path);
  }

  write(path: string, content: string): void {
    writeFileSync(this.clear(path), content, { flag: "wx", mode: 0o600 });
  }

  /** A new, empty file. Its descriptor stays safe to use while the agent runs. */
  create(path: string): number {
    return openSync(this.clear(path), "wx+", 0o600);
  }

  /** Opens, for reading, a plain file under a folder by how its name ends. */
  open(folder: string, ending: string): number | undefined {
    try {
      const path = search(join(realpathSync(this.#root), folder), ending, DEEPEST);
      return path === undefined ? undefined : openPlain(path);
    } catch {
      // Not there yet, or the agent is moving it.
      return undefined;
    }
  }
}

function search(folder: string, ending: string, depth: number): string | undefined {
  if (!lstatSync(folder).isDirectory()) return undefined;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile() && entry.name.endsWith(ending)) return path;
    const found = entry.isDirectory() && depth > 0 ? search(path, ending, depth - 1) : undefined;
    if (found) return found;
  }
  return undefined;
}
