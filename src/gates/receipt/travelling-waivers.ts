import type { KeyObject } from "node:crypto";
import type { Waiver } from "../../core/waivers.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import { seal, unseal } from "./signing.js";

const PAYLOAD_TYPE = "application/vnd.jidoka.waivers+json";
const TRAILER = "Jidoka-Waivers";

interface Signed {
  tree: string;
  waivers: Waiver[];
}

/** A commit trailer. It names the commit's tree, so that it cannot be pasted on another change. */
export const waiverTrailer = (signed: Signed, key: KeyObject): string =>
  `${TRAILER}: ${seal(PAYLOAD_TYPE, signed, key).trimEnd()}`;

/** The waivers in a branch's commits that were signed with one of the keys. */
export async function waiversOnBranch(repository: Repository, base: Snapshot, tip: Snapshot, keys: KeyObject[]) {
  if (keys.length === 0) return [];
  const log = ["log", "-z", "--no-show-signature", "--format=%T%n%B", `--grep=^${TRAILER}: `];
  return (await repository.git.fields([...log, `${base.commit}..${tip.commit}`, "--"])).flatMap((commit) => {
    const [tree, ...lines] = commit.split("\n");
    return lines
      .filter((line) => line.startsWith(`${TRAILER}: `))
      .map((line) => unseal<Signed>(PAYLOAD_TYPE, `${line.slice(TRAILER.length + 2)}\n`, keys))
      .flatMap((signed) => (signed && signed.tree === tree ? signed.waivers : []));
  });
}
