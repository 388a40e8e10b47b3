export const MOST_IN_BATCH = 32;

/** The changes still to land, in order, and what their checks have shown so far. */
export interface Line {
  waiting: string[];
  /** They were red together. It only guides the search: a change is blamed by a check of its own. */
  suspects: string[];
  /** They conflict with the base or with a change before them. */
  conflicting: string[];
}

/** What to try next on the branch's tip. Conflicts come last and singly, so that a builder holds up nothing else. */
export function nextBatch({ waiting, suspects, conflicting }: Line): string[] {
  const clean = waiting.filter((change) => !conflicting.includes(change));
  const doubted = clean.filter((change) => suspects.includes(change));
  if (doubted.length > 0) return doubted.slice(0, Math.ceil(doubted.length / 2));
  return clean.length > 0 ? clean.slice(0, MOST_IN_BATCH) : waiting.slice(0, 1);
}

/** A green batch lands at once. The other suspects on top of it are the tree that was red, so they stay suspect. */
export function afterCheck(
  suspects: string[],
  batch: string[],
  green: boolean,
): { suspects: string[]; blamed?: string } {
  if (green) return { suspects: suspects.filter((change) => !batch.includes(change)) };
  return batch.length > 1 ? { suspects: batch } : { suspects: [], blamed: batch[0] };
}
