import { githubSettings, type GitHubSettings } from "../../config/delivery.js";
import { explain } from "../../core/errors.js";
import { deploymentsIn, reconcile } from "../../delivery/deploy/records.js";
import { openForge } from "../../forge/open.js";
import { takeLetters } from "../../intake/github/inbox.js";
import { getRun } from "../../ledger/runs.js";
import { setFact } from "../../ledger/store.js";
import { rest } from "../../system/rest.js";
import type { Repository } from "../../workspace/repository.js";
import type { Duty } from "../duty.js";
import type { Factory } from "../factory.js";
import { repositoryAt, repositoryOf } from "../repositories.js";
import { configOf } from "../submit.js";
import { catchUp, intakeKey, threadsToTend } from "./intake.js";

const INBOX_MS = 250;

function throwAll(faults: unknown[]): void {
  if (faults.length > 1) throw new Error([...new Set(faults.map(explain))].join("\n"));
  if (faults.length > 0) throw faults[0];
}

/**
 * Turns a repository's intake on, and takes what is waiting; or, without settings, off. It is a choice of this home's
 * and not of the repository's config, since every server with a clone would otherwise start the same issues.
 */
export async function setIntake(factory: Factory, repository: Repository, settings: GitHubSettings | undefined) {
  const key = intakeKey(repository.id);
  if (!settings) return void (await factory.ledger.deleteFrom("facts").where("key", "=", key).execute());
  await (await openForge(repository, factory.redactor)).defaultBranch();
  await setFact(factory.ledger, key, repository.root);
  throwAll(await catchUp(factory, repository, settings));
}

/** The path of a checkout, by its repository. */
async function checkoutsToWatch({ ledger }: Factory): Promise<Map<string, string>> {
  const taking = await ledger.selectFrom("facts").selectAll().where("key", "like", intakeKey("%")).execute();
  const tended = await threadsToTend(ledger)
    .clearSelect()
    .select(["threads.repository", "checkout"])
    .distinct()
    .execute();
  return new Map([
    ...tended.flatMap(({ repository, checkout }) => (checkout === null ? [] : [[repository, checkout] as const])),
    ...taking.map(({ key, value }) => [key.slice(intakeKey("").length), JSON.parse(value) as string] as const),
  ]);
}

/** Looks at every watched repository at once on starting, then when its poll is due or a webhook names it. */
export const watchForges: Duty = async (factory, signal, complain) => {
  const known = new Map<string, { name: string; due: number }>();
  for (; !signal.aborted; await rest(INBOX_MS, signal)) {
    const heard = await takeLetters(factory.ledger);
    for (const [id, checkout] of await checkoutsToWatch(factory)) {
      const seen = known.get(id) ?? { name: "", due: 0 };
      const hinted = heard.has(seen.name);
      if (!hinted && performance.now() < seen.due) continue;
      known.set(id, seen);
      let settings = githubSettings();
      try {
        const repository = await repositoryAt(factory, id, checkout);
        settings = (await configOf(factory, repository)).config.github;
        seen.name = (await openForge(repository, factory.redactor)).name.toLowerCase();
        throwAll(await catchUp(factory, repository, settings, hinted));
      } catch (error) {
        // One repository's fault holds up no other.
        complain?.(error);
      }
      seen.due = performance.now() + settings.poll;
    }
  }
};

/** Settles the deployments that no run is attending to. */
export async function reconcileDeployments(factory: Factory): Promise<void> {
  const faults: unknown[] = [];
  for (const row of await deploymentsIn(factory.ledger).where("holds", "is not", null).execute()) {
    await repositoryOf(factory, await getRun(factory.ledger, row.run))
      .then((repository) => reconcile({ ...factory, repository }, row))
      .catch((error: unknown) => faults.push(error));
  }
  throwAll(faults);
}
