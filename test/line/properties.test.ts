import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { remove } from "../../src/system/files.js";
import { Checkout } from "../../src/workspace/checkout.js";
import { mirror } from "../../src/workspace/mirror.js";
import { Repository } from "../../src/workspace/repository.js";
import { testFactory } from "../support/factory.js";
import { scratch } from "../support/scratch.js";

/** So few names that files, folders and links keep taking each other's places. */
const path = fc.array(fc.constantFrom("a", "-b\n*"), { minLength: 1, maxLength: 3 });
const edit = fc.record({ path, kind: fc.constantFrom("one", "two", "program", "link", "gone") });
const rounds = fc.array(fc.array(edit, { minLength: 1, maxLength: 6 }), { minLength: 2, maxLength: 4 });
const numRuns = Number(process.env.JIDOKA_TEST_RUNS ?? 10);

function apply(root, edits) {
  for (const { path, kind } of edits) {
    for (const folder of path.map((_, index) => join(root, ...path.slice(0, index)))) {
      if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue;
      remove(folder);
      mkdirSync(folder);
    }
    const at = join(root, ...path);
    remove(at);
    if (kind === "link") symlinkSync("..", at);
    else if (kind !== "gone") writeFileSync(at, kind, { mode: kind === "program" ? 0o755 : 0o644 });
  }
}

const contents = (root, prefix = "") =>
  readdirSync(join(root, prefix), { withFileTypes: true }).flatMap((entry) => {
    const [name, at] = [prefix + entry.name, join(root, prefix, entry.name)];
    if (entry.isDirectory()) return contents(root, `${name}/`);
    return `${name} ${entry.isSymbolicLink() ? readlinkSync(at) : `${lstatSync(at).mode & 0o100} ${readFileSync(at)}`}`;
  });

test("whatever is done to two workspaces, the tree read from one makes the other equal to it", async () => {
  await using it = testFactory();
  const repository = await Repository.open(it.repo, it.env);
  const start = (await repository.resolve("HEAD")).tree;
  const [built, checked] = ["built", "checked"].map((name) => {
    return new Checkout(repository, join(it.root, name), join(it.root, `${name}.git`), join(it.root, "clones"));
  });
  const property = fc.asyncProperty(rounds, async (all) => {
    let tree = start;
    await built.reset(tree, new Set());
    for (const [index, edits] of all.entries()) {
      apply(built.path, edits);
      apply(checked.path, all.at(index - 1));
      ({ tree } = await built.capture(tree, new Set()));
      await checked.reset(tree, new Set());
      expect(contents(checked.path)).toEqual(contents(built.path));
    }
  });
  await fc.assert(property, { seed: 2, numRuns });
});

test("whatever is done to a copy of the dependencies, mirroring undoes it", async () => {
  const property = fc.asyncProperty(rounds, async ([installed, ...tamperings]) => {
    using folder = scratch();
    const [cache, slot] = ["cache", "slot"].map((name) => join(folder.path, name));
    mkdirSync(cache);
    apply(join(cache, "deps"), installed);
    const stamps = new Map();
    await mirror(cache, slot, ["deps"], stamps);
    for (const edits of tamperings) {
      await sleep(15); // File times move in ticks of up to 10 ms, which starting a sandbox outlasts.
      apply(join(slot, "deps"), edits);
      await mirror(cache, slot, ["deps"], stamps);
      expect(contents(slot)).toEqual(contents(cache));
    }
  });
  await fc.assert(property, { seed: 2, numRuns });
});
