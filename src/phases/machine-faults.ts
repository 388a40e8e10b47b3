import { codeOf, messageOf } from "../core/errors.js";
import { isDiskFull } from "./stops.js";

/** Whether an error says nothing about the work or the workflow, even if it came out of the workflow's own code. */
export const isMachineFault = (error: unknown): boolean =>
  isDiskFull(error) ||
  ["sandbox_killed", "database_unavailable"].includes(codeOf(error) ?? "") ||
  messageOf(error) === "database is locked";
