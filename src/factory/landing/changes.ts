import { JidokaError } from "../../core/errors.js";
import type { Part } from "../../delivery/combine.js";
import { type Receipt, verifyReceipt } from "../../gates/receipt/receipt.js";
import { receiptKeys } from "../../gates/receipt/signers.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Factory } from "../factory.js";

/** An accepted change, with the proof that it brings. */
export interface Change extends Part {
  row: RunRow;
  receipt: Receipt;
}

/** The commit that the gates accepted, whatever has become of its branch since. */
export async function changeOf(factory: Factory, repository: Repository, row: RunRow): Promise<Change> {
  const next = `See: jidoka show ${row.id}`;
  if (row.repository !== repository.id) {
    const message = `Run ${row.id} belongs to another repository, ${row.checkout}.`;
    throw new JidokaError("other_repository", { message, next: "Land each repository's changes by themselves." });
  }
  if (row.status !== "accepted" || !row.branch || !row.head) {
    const message = `Run ${row.id} is ${row.status}, and has no accepted change to land.`;
    throw new JidokaError("not_accepted", { message, next });
  }
  const proof = await verifyReceipt(repository, await repository.resolve(row.head), await receiptKeys(factory));
  if (!proof.verified) throw new JidokaError("no_receipt", { message: `Run ${row.id}: ${proof.reason}`, next });
  return { run: row.id, title: row.title, commit: row.head, row, receipt: proof.receipt };
}

/** The run behind each commit that `base` has and the tip lacks. Undefined for a commit that no run made. */
async function makersOf({ git }: Repository, base: string, tip: Snapshot): Promise<(string | undefined)[]> {
  const log = ["log", "-z", "--no-show-signature", "--no-merges", "--cherry-pick", "--right-only", "--format=%B"];
  const messages = await git.fields([...log, `${tip.commit}...${base}`, "--"]);
  return messages.map((message) => /^Jidoka-Run: (\w+)$/m.exec(message)?.[1]);
}

/** Puts each change after those that it builds on. Refuses one that would bring along what nobody asked to land. */
export async function inOrder(
  { ledger }: Factory,
  repository: Repository,
  changes: Change[],
  target: { name: string; tip: Snapshot; queued: string[] },
): Promise<Change[]> {
  const asked = [...changes.map(({ run }) => run), ...target.queued];
  const depths = new Map([[target.tip.commit, 0]]);
  for (const { run, row } of changes) {
    if (depths.has(row.base)) continue;
    const makers = await makersOf(repository, row.base, target.tip);
    depths.set(row.base, makers.length);
    if (makers.includes(undefined) || !(await repository.git.maybe(["merge-base", target.tip.commit, row.base]))) {
      throw new JidokaError("foreign_base", {
        message: `Run ${run} started from ${row.base.slice(0, 12)}, with commits that ${target.name} lacks and no run made.`,
        next: `Get those into ${target.name} first, or start again: jidoka retry ${row.work} --base ${target.name}`,
      });
    }
    if (makers.length === 0) continue;
    const known = await ledger
      .selectFrom("runs")
      .innerJoin("works", "works.id", "runs.work")
      .select(["runs.id", "runs.work", "works.source"])
      .where("runs.id", "in", [...new Set([...makers.flatMap((each) => each ?? []), ...asked])])
      .execute();
    // A revision stands for the earlier runs of its work, and a run that only merged others is no change of its own.
    const works = new Set(known.flatMap(({ id, work }) => (asked.includes(id) ? [work] : [])));
    const comesAlong = ({ work, source }: (typeof known)[number]) =>
      works.has(work) || (JSON.parse(source) as { kind: string }).kind === "merge";
    const needed = [...new Set(makers)].filter((id) => !known.some((each) => each.id === id && comesAlong(each)));
    if (needed.length === 0) continue;
    throw new JidokaError("missing_dependency", {
      message: `Run ${run} builds on ${needed.join(", ")}, which ${target.name} lacks.`,
      next: `Name them all: jidoka land ${[...needed.reverse(), run].join(" ")} --into ${target.name}`,
    });
  }
  return changes.toSorted((a, b) => (depths.get(a.row.base) ?? 0) - (depths.get(b.row.base) ?? 0));
}
