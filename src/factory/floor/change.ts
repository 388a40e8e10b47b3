import parseDiff from "parse-diff";
import { JidokaError } from "../../core/errors.js";
import type { Finding } from "../../core/findings.js";
import { type Verification, verifyReceipt } from "../../gates/receipt/receipt.js";
import { receiptKeys } from "../../gates/receipt/signers.js";
import { waiversFor } from "../../ledger/decisions.js";
import { phasesOf } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Factory } from "../factory.js";
import { repositoryOf } from "../repositories.js";
import { findingsIn, outcomeOf } from "./phase.js";
import { withWaivers } from "./run.js";

const PATCH_LIMIT = 4 << 20;

function lineOf(change: parseDiff.Change) {
  // Git's remark that a file ends without a newline.
  if (change.content.startsWith("\\")) return { kind: "hunk" as const, text: change.content };
  const text = change.content.slice(1);
  if (change.type === "normal") return { kind: "same" as const, text, old: change.ln1, new: change.ln2 };
  return { kind: change.type, text, [change.type === "add" ? "new" : "old"]: change.ln };
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** In a patch, git writes a name's quotes, backslashes and control characters as C would. */
const unescaped = (name: string) =>
  name.replace(/\\(?:([0-7]{3})|(.))/g, (_, octal: string | undefined, sign: string) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[sign] ?? sign),
  );

function filesIn(patch: string) {
  return parseDiff(patch).map(({ from = "", to = "", deleted, new: created, additions, deletions, chunks }) => ({
    path: unescaped(deleted ? from : to),
    was: deleted || created || from === to ? null : unescaped(from),
    added: additions,
    removed: deletions,
    lines: chunks.flatMap(({ content, changes }) => [{ kind: "hunk" as const, text: content }, ...changes.map(lineOf)]),
  }));
}

/** The base and each different tree after it, with the findings made on each. */
async function versionsOf({ ledger }: Factory, run: RunRow) {
  const versions = [{ commit: run.base, tree: "", name: "base", findings: [] as ReturnType<typeof findingsIn> }];
  const reach = (commit: string, tree: string, name: string) => {
    const latest = versions.at(-1);
    if (latest?.tree !== tree && !versions.some((each) => each.commit === commit))
      versions.push({ commit, tree, name, findings: [] });
  };
  for (const [at, phase] of (await phasesOf(ledger, run.id)).entries()) {
    const outcome = outcomeOf(phase);
    const { head } = outcome.effects;
    if (at === 0) reach(phase.commit_in, phase.commit_in, "start");
    if (head) reach(head.commit, head.tree, phase.key);
    versions.at(-1)?.findings.push(...findingsIn(outcome));
  }
  if (run.head && (versions.length === 1 || run.status === "cancelled")) reach(run.head, run.head, "latest");
  versions.at(-1)?.findings.push(...(JSON.parse(run.findings) as Finding[]));
  return versions;
}

export async function diffOf(factory: Factory, run: RunRow, asked: { from?: string; to?: string }) {
  const versions = await versionsOf(factory, run);
  const versionAt = (commit: string | undefined) => {
    const found = versions.find((each) => each.commit === commit);
    if (found) return found;
    throw new JidokaError("unknown_version", { message: `Run ${run.id} has no version ${commit}.` });
  };
  const [from, to] = [versionAt(asked.from ?? run.base), versionAt(asked.to ?? versions.at(-1)?.commit)];
  const { git } = await repositoryOf(factory, run);
  const compare = ["-c", "core.quotePath=false", "diff-tree", "-p", "-M", "--no-color", from.commit, to.commit];
  const patch = await git.bytes(compare, { limit: PATCH_LIMIT });
  const distinct = [...new Map(to.findings.map((each) => [each.id, each])).values()];
  return {
    versions: versions.map(({ commit, name }) => ({ commit, name })),
    from: from.commit,
    to: to.commit,
    cut: patch.length > PATCH_LIMIT,
    findings: withWaivers(distinct, await waiversFor(factory.ledger, run)),
    files: filesIn(factory.redactor.text(patch.toString("utf8", 0, PATCH_LIMIT))),
  };
}

export async function verificationOf(factory: Factory, run: RunRow): Promise<Verification> {
  if (run.status !== "accepted" || !run.branch || !run.head)
    return { verified: false, reason: "Only an accepted change has a receipt." };
  const repository = await repositoryOf(factory, run);
  return verifyReceipt(repository, await repository.resolve(run.head), await receiptKeys(factory));
}
