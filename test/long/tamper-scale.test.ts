import { describe, expect, test } from "vitest";
import { WRITERS } from "../tamper/generated.js";
import { alarms, readChange, readEdit } from "../tamper/support.js";

const suite = (count, prefix, from = 0) =>
  Array.from({ length: count }, (_, index) => from + index).map((n) => ({
    name: `${prefix}${n}`,
    input: n,
    want: n + 100_000,
    skipped: false,
  }));

describe.each(Object.entries(WRITERS))("%s", (path, write) => {
  test("one deletion is found among 5,000 tests that were all renamed and edited", async () => {
    const after = write(suite(4999, "sum", 1), "").replace(/\bf(<number>)?\((\d+)/g, "$&, mode");
    const reading = await readEdit(path, write(suite(5000, "case"), ""), after);
    expect(alarms(reading)).toEqual([expect.stringContaining("case0 was deleted")]);
  });

  test("one deletion is found among 500 files that all moved", async () => {
    const files = (folder) =>
      Object.fromEntries(
        Array.from({ length: 500 }, (_, n) => [`${folder}${n}/${path}`, write(suite(10, "case", n * 10), "")]),
      );
    const reading = await readChange(files("old"), {
      ...files("new"),
      [`new0/${path}`]: write(suite(9, "case", 1), ""),
    });
    expect(alarms(reading)).toEqual([expect.stringContaining("case0 was deleted")]);
  });
});
