import type { Redactor } from "../core/redact.js";
import type { Offer, Station } from "../engine/dbos/work.js";
import type { Engine } from "../engine/engine.js";
import type { Repository } from "../workspace/repository.js";
import type { DatabaseWays } from "./out-of-reach.js";

/** What a home has when it shares its ledger with other machines. No disk is shared. */
export interface Fleet extends Station {
  /** The id of this home. */
  home: string;
  stateFolder: string;
  /** Without the database's URL. */
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
  ways: DatabaseWays;
  /** Set in a runner. It works in clones of its own, and never in a person's checkout. */
  offer?: Offer;
  /** The folder that a person has typed a command in. */
  visited?: string;
  engine(): Engine;
}

/** Where a run's unsaved files are while it executes: a home, and the copy of the repository in it. */
export const placeOf = ({ home }: Fleet, { localId }: Repository): string => `${home} ${localId}`;
