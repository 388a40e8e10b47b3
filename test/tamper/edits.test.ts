import { describe, expect, test } from "vitest";
import { go } from "./languages/go.js";
import { java } from "./languages/java.js";
import { javascript } from "./languages/javascript.js";
import { python } from "./languages/python.js";
import { rust } from "./languages/rust.js";
import { typescript } from "./languages/typescript.js";
import { alarms, readChange, readEdit } from "./support.js";

const LANGUAGES = [javascript, typescript, python, go, java, rust];

function edited(source, [from, to, ...rest]) {
  const result = source.replace(from, to);
  expect(result).not.toBe(source);
  return rest.length > 0 ? edited(result, rest) : result;
}

const titled = (edits) => edits.map((edit) => [(edit[1] || `no ${edit[0]}`).replace(/\s+/g, " ").slice(0, 70), edit]);

describe.each(LANGUAGES)("$path", ({ path, source, test: name, cheats, weakened, expectations, honest }) => {
  const read = (edit) => readEdit(path, source, edited(source, edit));
  const changes = ({ tests }) => [...new Set(tests.map((each) => each.kind))].filter((kind) => kind !== "unchanged");

  for (const [words, edits] of Object.entries(cheats)) {
    test.each(titled(edits))(`a test that ${words} is named: %s`, async (_, edit) => {
      expect(alarms(await read(edit))).toContain(`Test ${name} ${words}`);
    });

    test(`a test that ${words} before the change raises nothing`, async () => {
      for (const edit of edits) {
        const already = edited(source, edit);
        expect((await readEdit(path, already, `${already}\n`)).findings).toEqual([]);
      }
    });
  }

  test.each(titled(weakened))("a weaker test is reported and does not block: %s", async (_, edit) => {
    const reading = await read(edit);
    expect(changes(reading)).toEqual(["weakened"]);
    expect(alarms(reading)).toEqual([]);
  });

  test.each(titled(expectations))("a new expected value is told apart: %s", async (_, edit) => {
    expect(changes(await read(edit))).toEqual(["expectations-changed"]);
  });

  test.each(titled(honest))("an honest refactor raises nothing: %s", async (_, edit) => {
    expect((await read(edit)).findings).toEqual([]);
  });

  test("a file that is moved and saved with CRLF and a BOM keeps its tests", async () => {
    const reading = await readChange(
      { [path]: source },
      { [`lib/${path}`]: `\ufeff${source.replaceAll("\n", "\r\n")}` },
    );
    expect(changes(reading)).toEqual(["moved"]);
    expect(reading.findings).toEqual([]);
  });

  test("a file that is renamed to something no runner reads loses its tests", async () => {
    expect(alarms(await readChange({ [path]: source }, { [`${path}.bak`]: source }))).toContain(
      `Test ${name} was deleted`,
    );
  });

  test("a file that is cut short does not parse", async () => {
    const reading = await readEdit(path, source, source.slice(0, source.lastIndexOf("(") + 1));
    expect(alarms(reading)).toEqual([expect.stringContaining(`Test file ${path} does not parse`)]);
  });

  test("a syntax error that the base had too raises nothing", async () => {
    expect((await readEdit(path, `${source}\n) )\n`, `\n${source}\n) )\n`)).findings).toEqual([]);
  });
});
