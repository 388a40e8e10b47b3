import { test } from "vitest";
import { shipThrough } from "./crashes.js";

test("a run that is killed or loses a reply at each outside effect still causes each once", () =>
  shipThrough([
    ["comment", "reply lost"],
    ["push", "killed before"],
    ["pull", "killed after"],
    ["merge", "killed after"],
    ["deployment", "reply lost"],
  ]));
