import { posix, relative } from "node:path";
import { type Config, DEFAULT_REVIEW } from "../../config/config.js";
import { ISSUE_GLOB } from "../../intake/backlog/folder.js";
import { isInside } from "../../system/files.js";

export const MOST_RETRIES = 2;

/** The glob of a backlog's files, if they are inside the repository. */
export function issueFilesIn(root: string, folder: string): string[] {
  const inside = relative(root, folder).replace(/[^\w/ .-]/gu, (sign) => (/[!-~]/.test(sign) ? `\\${sign}` : sign));
  return isInside(root, folder) ? [posix.join(inside, ISSUE_GLOB)] : [];
}

/** The config for every run of a backlog: one limit bounds the attempts. */
export function withRetries(config: Config, retries: number | undefined): Config {
  const attempts = retries === undefined ? Math.min(config.limits.attempts, MOST_RETRIES + 1) : retries + 1;
  // Unless the user has set it, the limit on review rounds does not cut the attempts short.
  const rounds = config.review.rounds === DEFAULT_REVIEW.rounds ? attempts + 1 : config.review.rounds;
  return { ...config, limits: { ...config.limits, attempts }, review: { ...config.review, rounds } };
}
