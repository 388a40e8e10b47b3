import type { DeploySettings } from "../../config/delivery.js";
import { finding } from "../../core/findings.js";
import { digest } from "../../core/hash.js";
import { type Report, reportOf } from "../../core/report.js";
import { fenced } from "../../core/text.js";
import type { Execution } from "../../phases/execution.js";
import type { Phase } from "../../phases/phase.js";
import { act, forgeOf, keepWaiting, park, runStep, type StepState } from "../step.js";
import type { Deployer } from "./deployers.js";
import { confirms, probe, runningCommit } from "./health.js";
import { changeDeployment, deployerFor, type DeploymentRow, deploymentsIn, forgetOlder, reconcile } from "./records.js";

/** A deployment is looked at more often than CI, since a bad one is live meanwhile. */
const LOOK_MS = 2000;

type DeployPhase = Phase<StepState & { reportedAt: number }>;

const short = (commit: string) => commit.slice(0, 12);
const idOf = ({ row }: Pick<Phase, "row">) => digest([row.run, row.key]);

/** The environment's healthy commit: what is really running, or else the last that was found so. */
async function healthyCommit(execution: Execution, settings: DeploySettings) {
  const { parts, progress } = execution;
  // What is running may be newer than anything that this clone has fetched.
  if (progress.delivery) await (await forgeOf(execution)).remote.tip(progress.delivery.target);
  const last = await deploymentsIn(parts.ledger)
    .where("repository", "=", parts.run.repository)
    .where("environment", "=", settings.environment)
    .where("status", "=", "healthy")
    .orderBy("started_at", "desc")
    .executeTakeFirst();
  const { fleet, repository } = parts;
  if (fleet)
    await (await import("../../fleet/objects.js")).obtainLatest(fleet, repository, last ? [last.revision] : []);
  const running = await runningCommit(repository, await probe(settings.health));
  // Another machine may have to roll back to it.
  if (fleet && running) await (await import("../../fleet/objects.js")).publishBase(fleet, repository, running);
  return { commit: running ?? last?.revision, running: running !== undefined };
}

/** Records the intent to deploy, which also takes the environment: `holds` is unique. */
async function claim(phase: DeployPhase, settings: DeploySettings, revision: string, after?: string) {
  const { parts } = phase.execution;
  const { environment } = settings;
  const [id, holds] = [idOf(phase), `${parts.run.repository} ${environment}`];
  const mine = () => deploymentsIn(parts.ledger).where("id", "=", id).executeTakeFirst();
  const earlier = await mine();
  if (earlier) return earlier;
  const holder = await deploymentsIn(parts.ledger).where("holds", "=", holds).executeTakeFirst();
  if (holder && holder.id !== after) await reconcile(parts, holder);
  await parts.journal.write(async (ledger) => {
    // A rollback takes over from its deployment in one step, so that nothing comes between them.
    if (after) await changeDeployment(ledger, after, { holds: null });
    const about = { id, holds, revision, environment, repository: parts.run.repository, run: parts.run.id };
    await ledger
      .insertInto("deployments")
      .values({ ...about, settings: JSON.stringify(settings), status: "running", evidence: "", started_at: Date.now() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  });
  return (await mine()) ?? keepWaiting(phase, `Another deployment to ${environment} is under way.`);
}

/** Waits for the deployer's word and then for health. With no word in time, what is really running decides. */
async function verdictOn(phase: DeployPhase, deployer: Deployer, row: DeploymentRow, settings: DeploySettings) {
  const wait = (cause: string) => park(phase, cause, LOOK_MS);
  const outcome = await deployer.look();
  if (outcome?.state === "failure")
    return { healthy: false, evidence: outcome.description || "It reported a failure." };
  const reported = outcome?.state === "success";
  if (!reported && Date.now() - row.started_at < settings.timeout) await wait(`Deploying to ${settings.environment}.`);
  const health = await probe(settings.health);
  if (confirms(health, row.revision)) return { healthy: true, evidence: health.evidence };
  if (!phase.state.reportedAt) await phase.remember({ reportedAt: Date.now() });
  if (Date.now() - (phase.state.reportedAt ?? 0) < settings.grace) await wait(`Deploying to ${settings.environment}.`);
  return { healthy: false, evidence: `${reported ? "" : "It never reported an outcome. "}${health.evidence}` };
}

/** Takes one deployment to its verdict. With `bad` it is a rollback. It never replaces a newer, healthy commit. */
async function carryOut(phase: DeployPhase, settings: DeploySettings, revision: string, bad?: DeploymentRow) {
  const { parts } = phase.execution;
  let row = await claim(phase, settings, revision, bad?.id);
  const change = async (changes: Partial<DeploymentRow>) => {
    await parts.journal.write((ledger) => changeDeployment(ledger, row.id, changes));
    return (row = { ...row, ...changes });
  };
  if (row.status !== "running") return row;
  const deployer = await deployerFor(parts, row);
  if (!(await deployer.look())) {
    if (await deployer.occupied()) await keepWaiting(phase, `Another deployment to ${row.environment} is under way.`);
    const { commit: healthy = null, running } = await healthyCommit(phase.execution, settings);
    // A rollback goes behind the bad commit alone. The same commit is deployed again only if it is no longer up.
    const newest = bad?.revision ?? revision;
    if (healthy === newest ? running && !bad : healthy && (await parts.repository.isAncestor(newest, healthy)))
      return change({ status: "superseded", previous: healthy, holds: null });
    await change({ previous: bad || healthy === revision ? null : healthy, started_at: Date.now() });
    await act(phase, `Deploying ${short(revision)} to ${row.environment}`, deployer.start);
  }
  const verdict = await verdictOn(phase, deployer, row, settings);
  const [{ healthy }, evidence] = [verdict, parts.redactor.text(verdict.evidence)];
  const outcome = { state: healthy ? ("success" as const) : ("failure" as const), description: evidence };
  await act(phase, healthy ? "It is healthy" : "It is not healthy", () => deployer.settle(outcome));
  if (healthy) await forgetOlder(parts, row);
  return change({
    status: healthy ? "healthy" : "failed",
    evidence,
    ...((healthy || !row.previous) && { holds: null }),
  });
}

function runDeployment(execution: Execution, name: string, ...wanted: [DeploySettings, string, DeploymentRow?]) {
  const describe = ({ status, revision }: DeploymentRow) => ({
    summary: `${short(revision)} ${status}`,
    passed: status !== "failed",
  });
  return runStep(execution, { name, describe }, (phase: DeployPhase) => carryOut(phase, ...wanted));
}

async function recover(execution: Execution, settings: DeploySettings, bad: DeploymentRow): Promise<Report> {
  const { id, revision, previous, environment, evidence } = bad;
  const back = previous ? await runDeployment(execution, "roll back", settings, previous, bad) : undefined;
  const endings = {
    healthy: `It was rolled back to ${short(previous ?? "")}.`,
    superseded: "A newer commit has since become healthy there, so nothing was rolled back.",
    failed: `The rollback to ${short(previous ?? "")} failed too, so ${environment} needs a person now.`,
    none: "There is no earlier healthy commit to roll back to.",
  };
  const rolledBack = endings[!back || back.status === "running" ? "none" : back.status];
  const what = `The deployment of ${short(revision)} to ${environment} failed. ${rolledBack}`;
  const task = `Mend the failed deployment of ${short(revision)}\n\n${what}\n\n${fenced(evidence)}`;
  const opened = await runStep(execution, { name: "open work", describe: String }, (phase) =>
    act(phase, "Opening work", () => execution.parts.openWork({ key: `deployment ${id}`, task, base: revision })),
  );
  const message = `${what} Run ${opened} is queued to mend it.`;
  return reportOf([finding({ gate: "deploy", key: id, message, evidence })], "");
}

/** Deploys what the run has merged, or else its base. A bad deployment is rolled back, and becomes new work. */
export async function runDeploy(execution: Execution): Promise<Report> {
  const { config, options } = execution.parts;
  const { commit, checked } = execution.progress.delivery?.merged ?? { commit: options.base.commit, checked: true };
  if (!config.deploy) return reportOf([], "No deployment is configured.");
  if (!checked) {
    const next = `Run jidoka check ${short(commit)}, then jidoka deploy ${short(commit)}.`;
    return execution.halt({ status: "blocked", reason: `What was merged is not the tree that was checked. ${next}` });
  }
  const row = await runDeployment(execution, "deploy", config.deploy, commit);
  const { status, environment, previous } = row;
  const well =
    status === "healthy"
      ? `${short(commit)} is healthy in ${environment}.`
      : `${environment} already has it, in ${short(previous ?? commit)}.`;
  return (execution.latestReport =
    status === "failed" ? await recover(execution, config.deploy, row) : reportOf([], well));
}
