import type { Finding } from "./findings.js";

/** Why a workflow blocks its run. */
export interface Blockage {
  reason: string;
  /** What a person may waive. */
  findings?: Finding[];
  /** The reason, by default. */
  show?: unknown;
}
