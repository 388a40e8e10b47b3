import type { KeyObject } from "node:crypto";
import type { Cost } from "../../core/result.js";
import type { Waiver } from "../../core/waivers.js";
import type { Repository } from "../../workspace/repository.js";
import { readBlobs, type Snapshot } from "../../workspace/trees.js";
import type { CheckResult } from "../checks.js";
import { seal, unseal } from "./signing.js";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";
const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE = "urn:jidoka:receipt:v1";

export const RECEIPT_REFS = "refs/jidoka/receipts";

export interface Verdict {
  lens: string;
  provider: string;
  verdict: "pass" | "fail";
  scores: Record<string, number | null>;
  summary: string;
}

/** The evidence for one accepted tree. */
export interface Receipt {
  run: string;
  work: string;
  workflow: string;
  title: string;
  time: string;
  base: Snapshot;
  /** SHA-256 of the config, prompts and workflow that the run stored at its start. */
  configHash: string;
  sandbox: string;
  cost: Cost;
  /** What code established about this exact tree. */
  verified: { guards: string[]; checks: CheckResult[]; evidence: string[] };
  /** What agents said. Nothing here was proved. */
  asserted: {
    summary: string | null;
    verdicts: Verdict[];
    refuted: { message: string; reason: string }[];
    remarks: string[];
  };
  waivers: Waiver[];
  approvals: { phase: string; actor: string; time: string }[];
  /** Proof that could not be had. */
  missing: string[];
}

interface Statement {
  _type: string;
  subject: { name: string; digest: { gitCommit: string; gitTree: string } }[];
  predicateType: string;
  predicate: Receipt;
}

/** Signs a receipt and stores it as a blob. The caller points `RECEIPT_REFS/<commit>` at it. */
export function storeReceipt(repository: Repository, of: Snapshot, receipt: Receipt, key: KeyObject): Promise<string> {
  const statement: Statement = {
    _type: STATEMENT_TYPE,
    subject: [{ name: "commit", digest: { gitCommit: of.commit, gitTree: of.tree } }],
    predicateType: PREDICATE_TYPE,
    predicate: receipt,
  };
  return repository.git.text(["hash-object", "-w", "--stdin"], { input: seal(PAYLOAD_TYPE, statement, key) });
}

export type Verification = { verified: true; receipt: Receipt } | { verified: false; reason: string };

/** Checks a commit's receipt against the repository, offline. */
export async function verifyReceipt(repository: Repository, of: Snapshot, keys: KeyObject[]): Promise<Verification> {
  const refuse = (reason: string) => ({ verified: false as const, reason });
  const [stored] = await readBlobs(repository.git, [`${RECEIPT_REFS}/${of.commit}`]);
  if (!stored) {
    const fetch = `git fetch origin '${RECEIPT_REFS}/*:${RECEIPT_REFS}/*'`;
    return refuse(`Commit ${of.commit.slice(0, 12)} has no receipt here. In a clone, fetch them with: ${fetch}`);
  }
  const statement = unseal<Statement>(PAYLOAD_TYPE, stored.toString("latin1"), keys);
  if (!statement) return refuse("The receipt was changed, or was not signed with a key given or trusted here.");
  if (statement.predicateType !== PREDICATE_TYPE) return refuse("The receipt is of a newer kind. Upgrade jidoka.");
  const { gitCommit, gitTree } = statement.subject[0]?.digest ?? {};
  if (gitCommit !== of.commit || gitTree !== of.tree) return refuse("The receipt is for another commit.");
  const { base } = statement.predicate;
  if (!(await repository.isAncestor(base.commit, of.commit)))
    return refuse(`Its base, ${base.commit.slice(0, 12)}, is not in this commit's history here.`);
  return { verified: true, receipt: statement.predicate };
}
