import { test } from "vitest";
import { goesOnFromACheckpoint, sprintCloses } from "../workflows/on-a-cli.js";

test.for(["codex", "pi", "opencode", "gemini"])("a sprint closes on %s", (type) => sprintCloses(type));

// opencode has no hook. Gemini CLI reports no size while it works, so a scripted size cannot fill its context.
test.for(["codex", "pi", "opencode"])("%s goes on from a checkpoint", (type) => goesOnFromACheckpoint(type));
