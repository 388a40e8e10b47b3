import { expect, test } from "vitest";
import { Git } from "../../src/workspace/git.js";
import { readBlobs } from "../../src/workspace/trees.js";
import { scratch } from "../support/scratch.js";

test("one git reads objects that are newer than it, and goes on after a read that was cut off or refused", async () => {
  using folder = scratch();
  const git = new Git(folder.path, { PATH: process.env.PATH });
  await git.text(["init", "-q"]);
  const store = (input) => git.text(["hash-object", "-w", "--stdin"], { input });
  const read = async (names, limit) => (await readBlobs(git, names, limit)).map((blob) => blob && String(blob));
  const first = await store("first");
  expect(await read([first, "refs/later", "two\nlines"])).toEqual(["first", null, null]);

  const [later, large] = [await store("later"), await store("x".repeat(1 << 20))];
  await git.text(["update-ref", "refs/later", later]);
  await git.text(["repack", "-adq"]);
  expect(await Promise.all([read([first, large], 100), read(["refs/later"])])).toEqual([["first", null], ["later"]]);
  await expect(read([`${await git.text(["write-tree"])}:../outside`])).rejects.toThrow("outside repository");
  expect(await read([later])).toEqual(["later"]);
});
