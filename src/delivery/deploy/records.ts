import type { Selectable, Updateable } from "kysely";
import type { DeploySettings } from "../../config/delivery.js";
import { statusOf } from "../../engine/ownership.js";
import { getRun } from "../../ledger/runs.js";
import type { Ledger, Tables } from "../../ledger/tables.js";
import { remove } from "../../system/files.js";
import { deployerOf, type Site } from "./deployers.js";
import { confirms, probe } from "./health.js";
import { deploymentFolder } from "./launches.js";

const FOLDERS_KEPT = 3;

export type DeploymentRow = Selectable<Tables["deployments"]>;

export const deploymentsIn = (ledger: Ledger) => ledger.selectFrom("deployments").selectAll();

export async function changeDeployment(ledger: Ledger, id: string, changes: Updateable<Tables["deployments"]>) {
  await ledger.updateTable("deployments").set(changes).where("id", "=", id).execute();
}

export const deployerFor = (site: Site, { id, revision, settings }: DeploymentRow) =>
  deployerOf(site, { id, commit: revision, settings: JSON.parse(settings) as DeploySettings });

/** Removes the files of an environment's deployments, but for the latest few: a service may run from its own. */
export async function forgetOlder({ ledger, stateFolder }: Site & { ledger: Ledger }, row: DeploymentRow) {
  const rows = await deploymentsIn(ledger)
    .where("repository", "=", row.repository)
    .where("environment", "=", row.environment)
    .where("status", "!=", "superseded")
    .orderBy("started_at", "desc")
    .limit(100)
    .execute();
  for (const { id } of rows.slice(FOLDERS_KEPT)) remove(deploymentFolder(stateFolder, id));
}

/**
 * Frees an environment from a deployment whose run was cancelled, or died and was not resumed. Once its time is up,
 * what is really running decides how it went.
 */
export async function reconcile(site: Site & { ledger: Ledger }, row: DeploymentRow): Promise<void> {
  const settings = JSON.parse(row.settings) as DeploySettings;
  const run = await getRun(site.ledger, row.run);
  const due = row.started_at + settings.timeout + settings.grace;
  const tended = statusOf(run) === "running" || (run.wake_at ?? 0) + settings.grace > Date.now();
  if (tended || Date.now() < due) return;
  const health = await probe(settings.health);
  const healthy = row.status === "running" ? confirms(health, row.revision) : row.status === "healthy";
  const evidence = site.redactor.text(row.evidence || health.evidence);
  await (await deployerFor(site, row)).settle({ state: healthy ? "success" : "failure", description: evidence });
  await changeDeployment(site.ledger, row.id, { status: healthy ? "healthy" : "failed", evidence, holds: null });
}
