import type { Config } from "../config/config.js";
import type { Redactor } from "../core/redact.js";
import type { CheckSettings } from "../core/settings.js";
import type { Ledger } from "../ledger/tables.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Workspaces } from "../workspace/workspaces.js";
import type { Outcome } from "./proof/outcome.js";

/** What the gates need of the run that they judge. */
export interface GateContext {
  config: Config;
  repository: Repository;
  workspaces: Workspaces;
  sandbox: Sandbox;
  ledger: Ledger;
  redactor: Redactor;
  stateFolder: string;
  signal: AbortSignal;
  base: Snapshot;
  /** This phase's own folder. `jidoka logs` shows every `*.log` in it. */
  folder: string;
  /** Tells whoever is watching what is going on. */
  notice(text: string): void;
  /** In a rehearsal no check is run, and no outcome is read from the cache or kept in it. */
  standIns?: { check(check: CheckSettings): Outcome };
}
