import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import { combine, type Merge, type Part } from "../combine.js";

class Conflict<P extends Part> extends Error {
  constructor(readonly merge: Merge<P>) {
    super("The changes conflict.");
  }
}

/** Merges a batch onto the tip, as far as its first conflict. No gate has seen the result. */
export async function assemble<P extends Part>(repository: Repository, tip: Snapshot, parts: P[]): Promise<Merge<P>> {
  try {
    const committed = await combine(repository, tip, parts, async (merge) => {
      if (merge.conflict) throw new Conflict(merge);
      return merge.committed;
    });
    return { base: tip, parts, committed };
  } catch (error) {
    if (error instanceof Conflict) return { ...(error as Conflict<P>).merge, base: tip };
    throw error;
  }
}
