import { relative } from "node:path";
import { type Config, DEFAULT_REVIEW } from "../../config/config.js";
import { ISSUE_GLOB } from "../../intake/backlog/folder.js";
import { isInside } from "../../system/files.js";

export const MOST_RETRIES = 2;

/** The config for every run of a backlog: its issue files are protected, and one limit bounds the attempts. */
export function configForBacklog(config: Config, root: string, folder: string, retries?: number): Config {
  const attempts = retries === undefined ? Math.min(config.limits.attempts, MOST_RETRIES + 1) : retries + 1;
  const inside = relative(root, folder).replace(/[^\w/ .-]/gu, (sign) => (/[!-~]/.test(sign) ? `\\${sign}` : sign));
  // Unless the user has set it, the limit on review rounds does not cut the attempts short.
  const rounds = config.review.rounds === DEFAULT_REVIEW.rounds ? attempts + 1 : config.review.rounds;
  return {
    ...config,
    protect: [...config.protect, ...(isInside(root, folder) ? [`${inside}/${ISSUE_GLOB}`] : [])],
    limits: { ...config.limits, attempts },
    review: { ...config.review, rounds },
  };
}

/** Adds a task's own commands to the repository's checks. */
export function withCommands(config: Config, commands: string[]): Config {
  const known = new Set(config.checks.filter(({ cwd, paths }) => !cwd && !paths).map(({ run }) => run));
  const added = [...new Set(commands)]
    .filter((run) => !known.has(run))
    .map((run, index) => ({
      ...{ name: `issue-command-${index + 1}`, run, ofTask: true },
      ...{ timeout: config.limits.checkTimeout, env: {}, network: [], exclusive: false },
    }));
  return { ...config, checks: [...config.checks, ...added] };
}
