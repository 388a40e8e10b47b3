import type { Workflow } from "../api/workflow.js";

interface Starter {
  load(): Promise<{ default: Workflow }>;
  /** It runs the repository's checks, so it cannot start without one. */
  checks: boolean;
}

/** The workflows that ship with jidoka. */
export const STARTERS: Record<string, Starter> = {
  change: { load: () => import("../../workflows/change.js"), checks: true },
  prompt: { load: () => import("../../workflows/prompt.js"), checks: false },
  scout: { load: () => import("../../workflows/scout.js"), checks: false },
  plan: { load: () => import("../../workflows/plan.js"), checks: false },
  build: { load: () => import("../../workflows/build.js"), checks: false },
  quality: { load: () => import("../../workflows/quality.js"), checks: true },
  "plan-build": { load: () => import("../../workflows/plan-build.js"), checks: false },
  "build-test": { load: () => import("../../workflows/build-test.js"), checks: true },
  "build-review": { load: () => import("../../workflows/build-review.js"), checks: false },
  "plan-build-test": { load: () => import("../../workflows/plan-build-test.js"), checks: true },
  "plan-build-test-quality": { load: () => import("../../workflows/plan-build-test-quality.js"), checks: true },
  document: { load: () => import("../../workflows/document.js"), checks: false },
  sdlc: { load: () => import("../../workflows/sdlc.js"), checks: true },
  sprint: { load: () => import("../../workflows/sprint.js"), checks: true },
  pr: { load: () => import("../../workflows/pr.js"), checks: true },
  ship: { load: () => import("../../workflows/ship.js"), checks: true },
};
