import { digest } from "./hash.js";

/** One fault, with a stable fingerprint, a place and evidence. */
export interface Finding {
  /** The same fault has the same id in every attempt and run. Waivers name it. */
  id: string;
  gate: string;
  blocking: boolean;
  message: string;
  path?: string;
  line?: number;
  /** Output or code that shows the fault. */
  evidence?: string;
  /** The test that it is about, by the name that a builder would declare. */
  test?: string;
  /** Why no further attempt can settle it. It waits for a person's waiver. */
  needsWaiver?: string;
  /** A check's failure that the base does not have. */
  introduced?: true;
}

export type FindingDraft = Omit<Finding, "id" | "blocking"> & {
  blocking?: boolean;
  /** What identifies the fault within its gate and path. Defaults to the message. */
  key?: string;
};

export function finding({ key, blocking = true, ...fields }: FindingDraft): Finding {
  return { id: digest([fields.gate, fields.path ?? "", key ?? fields.message], 10), blocking, ...fields };
}

export const blocking = (findings: readonly Finding[]): Finding[] => findings.filter((each) => each.blocking);
