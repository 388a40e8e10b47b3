import { statfsSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Git } from "../../src/workspace/git.js";
import { scratch } from "../support/scratch.js";

vi.mock("node:fs", async (real) => ({ ...(await real()), statfsSync: vi.fn() }));

/** The code of the error when git fails with these words, on a disk with this much room. */
async function codeAfter(words, megabytes) {
  using folder = scratch();
  vi.mocked(statfsSync).mockReturnValue({ bavail: megabytes, bsize: 1 << 20 });
  const settings = ['alias.fail=!echo "$WORDS" >&2; exit 128'];
  const git = new Git(folder.path, { PATH: process.env.PATH, WORDS: words }, { settings });
  return (await git.text(["fail"]).catch((error) => error)).code;
}

test.for([
  "fatal: write error: No space left on device",
  "fatal: unable to write new index file",
  "error: couldn't write 'refs/heads/a.lock'",
  "fatal: could not write config file",
  "fatal: failed to write object",
])("git's %j is a full disk only where little room is left", async (words) => {
  expect([await codeAfter(words, 100), await codeAfter(words, 1000)]).toEqual(["ENOSPC", "git_failed"]);
});

test("git's other failures are its own, however full the disk", async () => {
  expect(await codeAfter("fatal: bad object", 0)).toBe("git_failed");
});
