import { expect, test } from "vitest";
import { changeTo } from "../../web/src/run/diff-rows.js";
import { filesOf } from "../../web/src/run/phase-files.js";

test("a waiver for a file that was renamed shows what changed in it, by either path", () => {
  const diff = { files: [{ path: "new.js", was: "old.js", lines: [{ kind: "del", text: "a test" }] }], cut: false };
  for (const path of ["old.js", "new.js"]) expect(changeTo(path, diff)).toBe("old.js was renamed to new.js.\n- a test");
  expect(changeTo("other.js", diff)).toBe("No text in it changed.");
});

test("an artefact with a log's name does not stand in for the log", () => {
  const files = filesOf({ artifacts: ["agent.log", "plan.md"], logs: ["agent.log"] });
  expect(files.map(({ kind, label }) => `${kind} ${label}`)).toEqual([
    "artifact ./agent.log",
    "artifact plan.md",
    "log agent.log",
  ]);
});
