import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { asScript, CompiledCode } from "../../src/system/compiled-code.js";
import { remove } from "../../src/system/files.js";
import { scratch, writeFiles } from "../support/scratch.js";

function build(folder, answer) {
  remove(join(folder, "program"));
  writeFiles(join(folder, "program"), {
    "main.cjs": asScript('exports.answer = () => require("./part.cjs").answer();'),
    "part.cjs": asScript(`exports.answer = () => ${answer};`),
  });
}

async function start(folder) {
  const entry = pathToFileURL(join(folder, "program/main.cjs"));
  const code = new CompiledCode(entry, { XDG_CACHE_HOME: join(folder, "cache") });
  const answer = code.exports.answer();
  await code.keep("run");
  return answer;
}

test("a new build never runs the last one's code, though their texts are equally long", async () => {
  using folder = scratch();
  build(folder.path, 1);
  expect([await start(folder.path), await start(folder.path)]).toEqual([1, 1]);
  build(folder.path, 2);
  expect(await start(folder.path)).toBe(2);
});

test("a cache that is damaged, or cannot be written, stops nothing", async () => {
  using folder = scratch();
  build(folder.path, 3);
  await start(folder.path);
  const compiled = join(folder.path, "cache/jidoka/compiled");
  const kept = join(compiled, readdirSync(compiled)[0]);
  expect(readdirSync(kept)).toContain("part.cjs");
  writeFileSync(join(kept, "part.cjs"), "damaged");
  expect(await start(folder.path)).toBe(3);
  remove(compiled);
  writeFileSync(compiled, "");
  expect(await start(folder.path)).toBe(3);
});
