import { groupBy } from "../core/groups.js";
import { ancestorsOf, fromRaw, type RawPath } from "./raw-path.js";

/** What one save may add or change. Each byte of it goes into the user's repository. */
const MOST = { files: 100_000, bytes: 1 << 30 };
export const SIZE_LIMIT = "100,000 files or 1 GB";

/** Past the limit, this share of it is kept: room for the real work, and quick to store. */
const KEPT_SHARE = 0.1;
/** A file of this size is left out by itself, so that its neighbours stay. */
const LARGE_BYTES = 10 << 20;

type SizeOf = (path: RawPath) => number;

const sum = (paths: RawPath[], weightOf: SizeOf) => paths.reduce((total, path) => total + weightOf(path), 0);

/** Files are counted before any is looked at. */
export const isTooLarge = (paths: RawPath[], sizeOf: SizeOf): boolean =>
  paths.length > MOST.files || sum(paths, sizeOf) > MOST.bytes;

/** The outermost new folder above a file, or else the files directly in its own. */
function placeOf(path: RawPath, folders: ReadonlyMap<RawPath, unknown>): RawPath {
  const fresh = [...ancestorsOf(path)].findLast((folder) => !folders.has(folder));
  return fresh === undefined ? `${path.slice(0, path.lastIndexOf("/") + 1)}*` : `${fresh}/`;
}

/** Leaves out the heaviest places of a change that is too large, and names them. `folders` were there before it. */
export function cutDown(paths: RawPath[], sizeOf: SizeOf, folders: ReadonlyMap<RawPath, unknown>) {
  const leftOut: string[] = [];
  const lighten = (all: RawPath[], most: number, weightOf: SizeOf): RawPath[] => {
    const places = groupBy(all, (path) => [weightOf(path) >= LARGE_BYTES ? path : placeOf(path, folders)]);
    const weighed = [...places].map(([place, files]) => ({ place, files, weight: sum(files, weightOf) }));
    let excess = sum(all, weightOf) - most * KEPT_SHARE;
    return weighed
      .sort((a, b) => b.weight - a.weight)
      .flatMap(({ place, files, weight }) => {
        if (excess <= 0) return files;
        excess -= weight;
        leftOut.push(fromRaw(place));
        return [];
      });
  };
  if (!isTooLarge(paths, sizeOf)) return { kept: paths, leftOut };
  const few = lighten(paths, MOST.files, () => 1);
  return { kept: lighten(few, MOST.bytes, sizeOf), leftOut };
}
