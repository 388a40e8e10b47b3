import { describe, test } from "vitest";
import { failsAfterTheLastCheckpoint, goesOnFromACheckpoint, sdlcEndsInABranch, sprintCloses } from "./on-a-cli.js";

describe.concurrent("on Claude Code", () => {
  test("sdlc ends in a branch", () => sdlcEndsInABranch("claude"));
  test("a sprint closes, though its architect and its QA write in the source", () => sprintCloses("claude"));
  test("a full context goes on from its checkpoint, in the same attempt", () => goesOnFromACheckpoint("claude"));
  test("an agent that fills every context fails after its last checkpoint", () =>
    failsAfterTheLastCheckpoint("claude"));
});
