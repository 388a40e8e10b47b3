import { readTestChanges } from "../../src/gates/tamper/read-tests.js";

const bytes = (content) => (typeof content === "string" ? Buffer.from(content) : (content ?? null));

/** Reads a change given as two maps from path to content. */
export const readChange = (before, after) =>
  readTestChanges(
    Object.keys({ ...before, ...after }).map((path) => ({
      path,
      before: bytes(before[path]),
      after: bytes(after[path]),
    })),
  );

export const readEdit = (path, before, after) => readChange({ [path]: before }, { [path]: after });

export const alarms = ({ findings }) => findings.filter((each) => each.blocking).map((each) => each.message);

/** An edit lists pairs of old and new text. This one puts a line ahead of some text. */
export const first = (statement, before) => [before, `${statement}\n${before}`];
