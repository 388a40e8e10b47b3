export const MOST_FINDINGS = 8;
export const MOST_CALLS = 20;

export interface Votes {
  refuted: number;
  /** Those who upheld the finding, and those who gave no valid answer. */
  other: number;
}

const majorityOf = (panel: number) => Math.floor(panel / 2) + 1;

/** It takes a majority of the whole panel. A tie or an invalid answer never strikes a finding out. */
export const isStruckOut = ({ refuted }: Votes, panel: number): boolean => refuted >= majorityOf(panel);

/** How many more sceptics are sure to be needed before the outcome is settled. */
export function stillNeeded({ refuted, other }: Votes, panel: number): number {
  const toStrike = majorityOf(panel) - refuted;
  const toUphold = panel - majorityOf(panel) + 1 - other;
  return Math.max(0, Math.min(toStrike, toUphold));
}
