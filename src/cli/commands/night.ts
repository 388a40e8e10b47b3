import type { CommandSpec } from "../command.js";

export const NIGHT: CommandSpec[] = [];
