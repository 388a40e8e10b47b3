import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Peek } from "../agents/translator.js";

const LARGEST = 1 << 20;

function peek(folder: string, path: string): ReturnType<Peek> {
  const names = path.split("/");
  let place = folder;
  for (const [index, name] of names.entries()) {
    place = join(place, name);
    const found = lstatSync(place, { throwIfNoEntry: false });
    if (!found) return undefined;
    if (index === names.length - 1 && found.isFile() && found.size <= LARGEST) return readFileSync(place, "utf8");
    if (!found.isDirectory()) break;
  }
  return null;
}

/** Looks into the layers of a workspace in which no agent is running, without following a link. */
export const peekInto =
  (layers: string[]): Peek =>
  (path) =>
    layers.map((folder) => peek(folder, path)).find((found) => found !== undefined);
