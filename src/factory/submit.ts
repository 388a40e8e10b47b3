import { join, normalize } from "node:path";
import type { Config } from "../config/config.js";
import type { ReadFile } from "../config/detect.js";
import { loadConfig, type LoadedConfig } from "../config/load.js";
import { JidokaError } from "../core/errors.js";
import { UNFINISHED } from "../core/result.js";
import { headline } from "../core/text.js";
import { firstInstalledProvider } from "../dispatch/provider.js";
import { ownerOn } from "../engine/ownership.js";
import { appendEvents, eventOf } from "../ledger/events.js";
import { getRun, newId, type RunRow, transition } from "../ledger/runs.js";
import { putDocument } from "../ledger/store.js";
import type { Ledger } from "../ledger/tables.js";
import { noChecks } from "../phases/check-phase.js";
import type { RunOptions } from "../phases/execution.js";
import { currentFence, pass } from "../system/fence.js";
import { readText } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";
import { equip, type Equipment, providersInUse } from "./equipment.js";
import type { Factory } from "./factory.js";
import { findWorkflow, type StoredWorkflow } from "./workflows.js";

export const TASK_LIMIT = 4 << 20;

/** What a run stores at its start, so that neither an agent nor a later edit changes it in flight. */
export interface Definition {
  config: Config;
  workflow: StoredWorkflow;
}

/** Where a work came from. */
export type Source = { kind: string; [detail: string]: unknown };

/** A definition that has been checked against this machine. Many runs can be made from one. */
export interface Plan extends Definition {
  repository: Repository;
  /** Missing where a runner is to execute it, which has its own. */
  equipment?: Equipment;
  /** The providers that it may call. */
  providers?: string[];
  /** What was chosen for the user, and who pays, in words for them. */
  notes: string[];
}

export interface Order {
  task: string;
  title?: string;
  source: Source;
  /** Orders with the same key are one work. */
  key?: string;
  /** The work that this is another run of. */
  work?: string;
  /** The run that this one takes the place of, as it was read. `head` is its latest candidate, if that is newer. */
  replaces?: { run: RunRow; verb: "retried" | "revised"; head?: string | null };
  options: RunOptions;
  /** Leaves the run for a server. Otherwise this process owns it from the start. */
  queued?: boolean;
}

export const readCheckout =
  (repository: Repository): ReadFile =>
  async (path) =>
    repository.standIn
      ? repository.text(repository.standIn.files, normalize(path))
      : readText(join(repository.root, path));

export const configOf = (
  { env }: Pick<Factory, "env">,
  repository: Repository,
  read = readCheckout(repository),
): Promise<LoadedConfig> =>
  loadConfig({ read, env, checkout: repository.checkout, firstProvider: () => firstInstalledProvider(env) });

export interface PlanRequest {
  workflow: string | StoredWorkflow;
  /** No agent will be called, so none has to be installed. */
  agentless?: boolean;
  /** It will be rehearsed, so it needs no agent, sandbox or check. */
  rehearse?: boolean;
  /** It will be left to the queue. */
  queued?: boolean;
  /** The checkout's own by default. */
  loaded?: LoadedConfig;
}

/** The providers of the roles that the workflow names, or else of all. */
export function providersCalled({ config, workflow }: Definition): string[] {
  const called = Object.entries(config.roles).filter(([name]) => workflow.roles?.includes(name) ?? true);
  return providersInUse({ ...config, roles: Object.fromEntries(called) });
}

async function workflowIn({ stateFolder }: Factory, repository: Repository, config: Config, name: string) {
  const { root, standIn } = repository;
  if (!standIn) return findWorkflow(name, { stateFolder, root, config });
  const { folderWith } = await import("../fleet/stand-in.js");
  const from = async (path: string) =>
    findWorkflow(name, { stateFolder, config, root: await folderWith(repository, standIn, [path]) });
  // Few workflows import anything from the rest of the repository.
  return from(".jidoka").catch((error: unknown) => {
    if (error instanceof JidokaError && error.code === "bad_workflow") return from(".");
    throw error;
  });
}

/** Finds everything that would stop a run halfway, before anything is started. */
export async function plan(factory: Factory, repository: Repository, request: PlanRequest): Promise<Plan> {
  const { config, chosen } = request.loaded ?? (await configOf(factory, repository));
  const named = request.workflow;
  const workflow = typeof named === "string" ? await workflowIn(factory, repository, config, named) : named;
  if (request.rehearse) return (await import("./rehearsal/stage.js")).planRehearsal(repository, { config, workflow });
  if (workflow.checks && config.checks.length === 0) throw noChecks();
  const providers = request.agentless ? [] : providersCalled({ config, workflow });
  const planned = { config, workflow, repository, providers };
  if (factory.fleet && request.queued) return { ...planned, notes: chosen };
  const equipment = await equip(factory, repository, config);
  const opened = await Promise.all(providers.map(equipment.provider));
  const notes = [...opened.map(({ billing }) => `agent: ${billing}`), ...chosen];
  if (equipment.sandbox.type === "none") notes.push("sandbox: none, so agents can reach whatever you can");
  return { ...planned, equipment, notes };
}

export function checkTask(task: string): void {
  if (task.trim() === "") {
    throw new JidokaError("empty_task", {
      message: "The task is empty.",
      next: 'Say what you want: jidoka run "fix the date parser"',
    });
  }
  if (Buffer.byteLength(task) > TASK_LIMIT) {
    const next = "Commit the long material as a file, and name that file in the task.";
    throw new JidokaError("task_too_large", { message: "The task is larger than the limit of 4 MB.", next });
  }
}

/** An unfinished run would otherwise go on beside its successor when its wait ends, and be paid for twice. */
async function closeReplaced(ledger: Ledger, { replaces, options: { actor } }: Order, successor: string) {
  if (!replaces || !UNFINISHED.includes(replaces.run.status)) return;
  const { run, verb, head = run.head } = replaces;
  const reason = `${actor} ${verb} it as run ${successor}. ${run.reason}`.trim();
  if (await transition(ledger, run, { to: "cancelled", actor, reason, changes: { cancelled_by: actor, head } })) return;
  throw new JidokaError("run_busy", {
    message: `Run ${run.id} has moved on meanwhile, so it was not ${verb}.`,
    next: `See: jidoka show ${run.id}`,
  });
}

/** Records a run of a plan, and its work if that is new. */
export async function submit(factory: Factory, planned: Plan, order: Order): Promise<RunRow> {
  checkTask(order.task);
  const { config, workflow, repository, equipment } = planned;
  const { key, queued } = order;
  const { fleet } = factory;
  const shared = fleet && (await (await import("./fleet/submitting.js")).shareOrder(fleet, planned, order.options));
  const options = shared?.options ?? order.options;
  const task = factory.redactor.text(order.task);
  const title = headline(factory.redactor.text(order.title ?? task).replace(/^\s*#+ |\0/g, ""));
  const [id, now] = [newId(), Date.now()];
  const status = queued ? "queued" : "running";

  return factory.ledger.transaction().execute(async (ledger) => {
    pass(currentFence());
    await closeReplaced(ledger, order, id);
    await ledger
      .insertInto("repositories")
      .values({ id: repository.id, path: repository.checkout, created_at: now })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const keyed =
      key && (await ledger.selectFrom("works").select("id").where("intake_key", "=", key).executeTakeFirst());
    const known = order.work ?? (keyed ? keyed.id : undefined);
    const work = known ?? newId();
    const wanted = { title, task: await putDocument(ledger, task), source: JSON.stringify(order.source) };
    if (known) await ledger.updateTable("works").set(wanted).where("id", "=", work).execute();
    else {
      const row = { id: work, repository: repository.id, intake_key: key ?? null, created_at: now };
      await ledger
        .insertInto("works")
        .values({ ...row, ...wanted })
        .execute();
    }
    const definition = await putDocument(ledger, JSON.stringify({ config, workflow } satisfies Definition));
    await ledger
      .insertInto("runs")
      .values({
        id,
        work,
        repository: repository.id,
        checkout: repository.checkout,
        workflow: workflow.name,
        definition,
        title,
        task: wanted.task,
        options: JSON.stringify(factory.redactor.value(options)),
        sandbox: equipment?.sandbox.type ?? config.sandbox.type,
        needs: shared?.needs,
        status,
        reason: "",
        base: options.base.commit,
        head: options.start?.head?.commit,
        findings: "[]",
        owner: queued ? null : ownerOn(ledger),
        served: queued ? 1 : 0,
        epoch: 1,
        created_at: now,
        updated_at: now,
      })
      .execute();
    await appendEvents(ledger, [
      eventOf(id, null, { type: "status", actor: options.actor, from: null, to: status, reason: "" }),
    ]);
    return getRun(ledger, id);
  });
}
