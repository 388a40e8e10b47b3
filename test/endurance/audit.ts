import { createPublicKey } from "node:crypto";
import { expect } from "vitest";
import { openFactory } from "../../src/factory/factory.js";
import { verifyReceipt } from "../../src/gates/receipt/receipt.js";
import { signingKey } from "../../src/gates/receipt/signing.js";
import { eventsAfter } from "../../src/ledger/events.js";
import { phasesOf } from "../../src/ledger/journal.js";
import { Repository } from "../../src/workspace/repository.js";
import { logged } from "../line/support.js";
import { KINDS } from "./crew.js";

/** No fault cost an attempt, no finished phase began again, and the log tells how each phase ended. */
async function auditJournal(ledger, { run, kind }, label) {
  const phases = await phasesOf(ledger, run);
  expect(phases.filter(({ name }) => name === "build").length, `attempts of ${label}`).toBe(KINDS[kind].attempts);
  const endings = new Map();
  for (const { type, phase, status } of await eventsAfter(ledger, 0, run)) {
    if (type === "phase-started") expect(endings.get(phase), `${phase} of ${label} began again`).not.toBe("succeeded");
    if (type === "phase-ended") endings.set(phase, status);
  }
  expect(Object.fromEntries(endings), `the log of ${label}`).toEqual(
    Object.fromEntries(phases.map(({ key, status }) => [key, status])),
  );
}

function auditEffects({ github }, works) {
  const count = (...kinds) => works.filter(({ kind }) => kinds.includes(kind)).length;
  const [delivered, shipped] = [count("opens a pull request", "ships"), count("ships")];
  const effects = ["comment", "push", "pull", "merge", "deployment"].map((name) => [name, github.count(name)]);
  expect(Object.fromEntries(effects), "effects on the forge").toEqual({
    ...{ comment: delivered, push: delivered, pull: delivered },
    ...{ merge: shipped, deployment: shipped },
  });
}

/** Holds a shift's home, repository and forge to what they would be with no fault. Counts the streams that were cut. */
export async function audit(it, works) {
  const { runs } = await it.jidoka("status");
  await using factory = await openFactory(it.env);
  const repository = await Repository.open(it.repo, it.env);
  const key = createPublicKey(await signingKey(it.state));
  expect(runs).toHaveLength(works.length);

  for (const work of works) {
    const { status, reason, commit, branch } = runs.find(({ run }) => run === work.run);
    const [wanted, label] = [KINDS[work.kind], `${work.run}, which ${work.kind}`];
    expect({ status, reason }, label).toEqual({
      status: wanted.status,
      reason: expect.stringMatching(wanted.reason ?? ""),
    });
    const snapshot = await repository.resolve(commit);
    const [calls, part] = await repository.texts(snapshot, [`calls-${work.number}.txt`, `parts/${work.number}.txt`]);
    expect(calls.split("\n"), `the edits of ${label}`).toEqual(expect.arrayContaining(work.written));
    if (status === "accepted") {
      expect([it.git("rev-parse", branch), part], label).toEqual([commit, "sound\n"]);
      expect(await verifyReceipt(repository, snapshot, [key]), label).toMatchObject({ verified: true });
    }
    await auditJournal(factory.ledger, work, label);
  }
  const branches = it.git("for-each-ref", "--format=%(refname:short)", "refs/heads/jidoka").split("\n");
  expect(branches.filter(Boolean).sort()).toEqual(runs.flatMap(({ branch }) => branch ?? []).sort());
  it.git("fsck", "--no-dangling");
  auditEffects(it, works);
  return logged(it, "agent.log").split('"cut-off"').length - 1;
}
