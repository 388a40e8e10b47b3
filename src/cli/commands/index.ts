import type { CommandSpec } from "../command.js";
import { DECIDING } from "./deciding.js";
import { DELIVERING } from "./delivering.js";
import { LANDING } from "./landing.js";
import { LOOKING } from "./looking.js";
import { NIGHT } from "./night.js";
import { OWNING } from "./owning.js";
import { PROVING } from "./proving.js";
import { SERVING } from "./serving.js";
import { WORKING } from "./working.js";

export const COMMAND_GROUPS: Record<string, CommandSpec[]> = {
  "Do work:": WORKING,
  "Work through the night:": [...NIGHT, ...SERVING],
  "Look:": LOOKING,
  "Decide:": DECIDING,
  "Prove:": PROVING,
  "Deliver:": [...LANDING, ...DELIVERING],
  "Set up:": OWNING,
};
