import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../workspace/repository.js";
import { type Change, type Entry, readBlobs, type Snapshot } from "../../workspace/trees.js";
import { isTestSupport } from "../tamper/test-files.js";

/** A test module as rustfmt lays it out: it closes with the first brace that starts a line. */
const INLINE_TESTS =
  /^#\[cfg\(test\)\]\s*(?:#\[(?:(?!#\[).){0,300}\]\s*)*(?:pub\S* )?mod \w+(?:;| \{(?:\}|(?:(?!^#\[cfg\(test\)\])[^])*?^\}))\r?\n?/gm;

/** One version of a Rust file with the inline tests of another. Undefined if they have the same. */
function withInlineTests(code: string, tests: string): string | undefined {
  const [own, wanted] = [code, tests].map((text) => text.match(INLINE_TESTS)?.join("") ?? "");
  return own === wanted ? undefined : `${code.replace(INLINE_TESTS, "")}\n${wanted}`;
}

/** The code of one side of a change with the tests of the other. `folder` holds a scratch index meanwhile. */
export async function crossTree(
  { git }: Repository,
  code: Snapshot,
  changes: Change[],
  testsFrom: "before" | "after",
  folder: string,
): Promise<Snapshot> {
  const entries = new Map<string, Entry | null>();
  for (const change of changes) {
    const [own, other] = [change[testsFrom === "before" ? "after" : "before"], change[testsFrom]];
    if (isTestSupport(change.path)) entries.set(change.raw, other);
    if (isTestSupport(change.path) || !change.path.endsWith(".rs") || !own || !other) continue;
    const [source = "", tests = ""] = (await readBlobs(git, [own.object, other.object])).map((blob) =>
      blob?.toString(),
    );
    const input = withInlineTests(source, tests);
    if (input) entries.set(change.raw, { ...own, object: await git.text(["hash-object", "-w", "--stdin"], { input }) });
  }
  if (entries.size === 0) return code;

  const none = { mode: "0", object: "0".repeat(code.tree.length) };
  const lines = [...entries].map(([path, entry]) => `${(entry ?? none).mode} ${(entry ?? none).object}\t${path}\0`);
  const env = { GIT_INDEX_FILE: join(folder, `index-${randomUUID()}`) };
  try {
    await git.text(["read-tree", "--no-sparse-checkout", code.tree], { env });
    await git.text(["update-index", "-z", "--index-info"], { env, input: Buffer.from(lines.join(""), "latin1") });
    return { commit: code.commit, tree: await git.text(["write-tree"], { env }) };
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}
