import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { makeWay } from "../system/files.js";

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
    let file: number | undefined;
    try {
      const path = search(join(realpathSync(this.#root), folder), ending, DEEPEST);
      if (path === undefined || realpathSync(path) !== path) return undefined;
      file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      const opened = fstatSync(file);
      if (opened.isFile() && realpathSync(path) === path && lstatSync(path).ino === opened.ino) return file;
    } catch {
      // Not there yet, or the agent is moving it: either way there is nothing to read.
    }
    if (file !== undefined) closeSync(file);
    return undefined;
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
