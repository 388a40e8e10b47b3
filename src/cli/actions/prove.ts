import { createPublicKey, type KeyObject } from "node:crypto";
import { resolve } from "node:path";
import { stateFolder } from "../../config/folders.js";
import type { Finding } from "../../core/findings.js";
import { branchLeft, planCheck } from "../../factory/check.js";
import { configOf } from "../../factory/submit.js";
import { renderReceipt } from "../../gates/receipt/markdown.js";
import { verifyReceipt } from "../../gates/receipt/receipt.js";
import { receiptKeys, signersOf } from "../../gates/receipt/signers.js";
import { keyLine, parsePublicKeys, publicKeyFile, signingKey } from "../../gates/receipt/signing.js";
import { findRun } from "../../ledger/runs.js";
import { readText } from "../../system/files.js";
import type { Snapshot } from "../../workspace/trees.js";
import { badUsage } from "../flags.js";
import { carryOut, conclude } from "../foreground.js";
import type { Session } from "../session.js";
import { inert } from "../terminal.js";

/** A GitHub Actions workflow command. Its escapes keep a message from ending the line and starting another. */
function annotation({ blocking, gate, message, path, line }: Finding): string {
  const escaped = (text: string, special: RegExp) => inert(text.replace(special, encodeURIComponent));
  const properties = Object.entries({ file: path, line, title: `jidoka ${gate}` })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${escaped(String(value), /[%\r\n:,]/g)}`);
  return `::${blocking ? "error" : "notice"} ${properties.join(",")}::${escaped(message, /[%\r\n]/g)}`;
}

export async function check(session: Session, [ref = "HEAD"]: [string?], { base }: { base?: string }): Promise<number> {
  const repository = await session.repository();
  const planned = await planCheck(await session.factory(), repository, ref, base);
  if (ref === "HEAD" && (await repository.hasUncommittedWork()))
    planned.plan.notes.push("uncommitted work is not checked");
  const result = await carryOut(session, planned);
  if (session.env.GITHUB_ACTIONS === "true") {
    for (const finding of result.findings) (session.json ? session.err : session.out).line(annotation(finding));
  }
  return conclude(session, result);
}

async function keysFor(session: Session, file: string | undefined): Promise<KeyObject[]> {
  if (file !== undefined) {
    const text = readText(resolve(session.cwd, file));
    if (text === undefined)
      throw badUsage(`There is no file ${file}.`, "Give --key a file with the output of: jidoka key");
    return parsePublicKeys(text, file);
  }
  const repository = await session.repository();
  // A branch that is checked out may not name its own signer.
  const left = await branchLeft(repository);
  const { trust } = (await configOf(session, repository, left && ((path) => repository.text(left, path)))).config;
  const home = session.env.JIDOKA_DATABASE_URL ? await session.factory() : { stateFolder: stateFolder(session.env) };
  return receiptKeys(home, trust);
}

/** A commit, or else the one that a run left. */
async function commitNamed(session: Session, ref: string): Promise<Snapshot> {
  const repository = await session.repository();
  const found = await repository.find(ref);
  if (found) return found;
  const factory = await session.factory();
  const run = await findRun(factory.ledger, ref).catch(() => undefined);
  if (factory.fleet && run?.repository === repository.id)
    await (await import("../../factory/fleet/repositories.js")).bringRun(factory.fleet, repository, run);
  return repository.resolve(run?.head ?? ref);
}

export async function verify(session: Session, [ref]: [string], { key }: { key?: string }): Promise<number> {
  const repository = await session.repository();
  const commit = await commitNamed(session, ref);
  const verification = await verifyReceipt(repository, commit, await keysFor(session, key));
  const { paint } = session.out;
  session.print({ ...commit, ...verification }, () =>
    verification.verified
      ? [
          inert(renderReceipt(verification.receipt)),
          "",
          `${paint("green", "VERIFIED")}  The receipt matches tree ${commit.tree}.`,
        ]
      : [`${paint("red", "NOT VERIFIED")}  ${verification.reason}`],
  );
  return verification.verified ? 0 : 1;
}

export async function key(session: Session, _: [], { all }: { all?: boolean }): Promise<undefined> {
  const { stateFolder: folder, ledger } = await session.factory();
  const line = keyLine(createPublicKey(await signingKey(folder)));
  const signers = (all ? await signersOf(ledger) : []).map(({ key, machine, added_at }) => ({
    key,
    machine,
    since: new Date(added_at).toISOString(),
  }));
  session.print({ key: line, file: publicKeyFile(folder), ...(all && { signers }) }, () => [
    ...new Set([line, ...signers.map(({ key }) => key)]),
  ]);
}
