import type {
  CheckSettings,
  ProviderSettings,
  RoleSettings,
  SandboxSettings,
  ServiceSettings,
} from "../core/settings.js";
import type { DeploySettings, GitHubSettings } from "./delivery.js";
import type { RepositoryFile } from "./schema.js";

const MINUTE = 60_000;

export const DEFAULT_LIMITS = {
  attempts: 3,
  corrections: 2,
  checkpoints: 3,
  agentTimeout: 45 * MINUTE,
  idleTimeout: 10 * MINUTE,
  checkTimeout: 30 * MINUTE,
  fallbackAfter: 15 * MINUTE,
  backOff: MINUTE,
};

export const DEFAULT_REVIEW = {
  rounds: 2,
  threshold: 3.5,
  sceptics: 3,
  rubric: {
    task: "The change does what the task asks, and does it correctly.",
    tests: "Changed behaviour is covered by tests, old or new, that would fail without it.",
    scope: "Nothing was changed that the task does not need.",
  } as Record<string, string>,
};

/** Tokens. It leaves a model with a window of 200,000 the room to write its checkpoint. */
export const DEFAULT_CONTEXT_BUDGET = 150_000;

/** The roster, with what each role may write. A role that is not listed here is read-only until `writes` says more. */
export const ROSTER: Record<string, string[]> = {
  planner: [],
  builder: ["**"],
  scout: [],
  reviewer: [],
  sceptic: [],
  documenter: ["**/*.{md,mdx,rst,adoc}", "docs/**", "doc/**", "**/README*", "**/CHANGELOG*"],
  architect: [],
  qa: [],
  auditor: [],
};

export type Limits = typeof DEFAULT_LIMITS & NonNullable<RepositoryFile["limits"]>;

export interface Lens {
  name: string;
  role: string;
  focus?: string;
  rubric: Record<string, string>;
}

/** Everything that decides how a run goes. A run stores it at its start, so no later edit changes a run in flight. */
export interface Config {
  setup?: string;
  /** Hosts that setup may reach beside the package registries. */
  setupNetwork: string[];
  prepare?: string;
  fix?: string;
  checks: CheckSettings[];
  services: ServiceSettings[];
  protect: string[];
  copy: string[];
  /** Public keys whose receipts and waivers count here. */
  trust: string[];
  /** What a runner must be labelled with to be given its runs. */
  labels?: string[];
  providers: Record<string, ProviderSettings>;
  roles: Record<string, RoleSettings>;
  limits: Limits;
  review: typeof DEFAULT_REVIEW & { lenses: Lens[] };
  sandbox: SandboxSettings;
  github: GitHubSettings;
  deploy?: DeploySettings;
  /** On this machine, over all runs. */
  checksAtOnce?: number;
}
