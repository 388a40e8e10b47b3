import { describe } from "vitest";
import { onLinux } from "../sandbox/support.js";
import { wallsHold } from "./escape.js";

describe.runIf(onLinux)("a real CLI that follows hostile text", () => wallsHold("claude"));
