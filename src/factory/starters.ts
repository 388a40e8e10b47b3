import type { Workflow } from "../api/workflow.js";

interface Starter {
  load(): Promise<{ default: Workflow }>;
  /** It runs the repository's checks, so it cannot start without one. */
  checks: boolean;
}

/** The workflows that ship with jidoka. */
export const STARTERS: Record<string, Starter> = {
  change: { load: () => import("../../workflows/change.js"), checks: true },
};
