interface Starter {
  /** It runs the repository's checks, so it cannot start without one. */
  checks: boolean;
}

/** The workflows that ship with jidoka. The build bundles each from workflows/. */
export const STARTERS: Record<string, Starter> = {
  change: { checks: true },
  prompt: { checks: false },
  scout: { checks: false },
  plan: { checks: false },
  build: { checks: false },
  quality: { checks: true },
  "plan-build": { checks: false },
  "build-test": { checks: true },
  "build-review": { checks: false },
  "plan-build-test": { checks: true },
  "plan-build-test-quality": { checks: true },
  document: { checks: false },
  sdlc: { checks: true },
  sprint: { checks: true },
  pr: { checks: true },
  ship: { checks: true },
};
