import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context } from "hono";
import { liftPauses } from "../dispatch/quota-store.js";
import * as actions from "../factory/floor/actions.js";
import { activityOf, latestEventId } from "../factory/floor/activity.js";
import { providersOf, runnersOf, saveLimits, settingsOf } from "../factory/floor/administration.js";
import { diffOf, verificationOf } from "../factory/floor/change.js";
import { discover } from "../factory/floor/discover.js";
import { approvalsOf, inboxOf } from "../factory/floor/inbox.js";
import { runLines, workLines, workPage } from "../factory/floor/lines.js";
import { fileOf, phasePage } from "../factory/floor/phase.js";
import { backlogsOf, deploymentsOf, mergesOf, queueLines, workflowsOf } from "../factory/floor/plant.js";
import * as projects from "../factory/floor/projects.js";
import { runPage } from "../factory/floor/run.js";
import { usageCsv, usageOf } from "../factory/floor/usage.js";
import { issue, listTokens, type Person, revokeToken } from "../factory/people/credentials.js";
import { acceptInvitation, checkPassword } from "../factory/people/passwords.js";
import { invite, listPeople, removePerson } from "../factory/people/people.js";
import type { Factory } from "../factory/factory.js";
import { setQueuePause } from "../factory/queue.js";
import { findRun, type RunRow } from "../ledger/runs.js";
import type { Parsed, Reply, RouteName } from "./contract/routes.js";
import { streamEvents } from "./events.js";
import { endSession, type Site, startSession } from "./guards.js";
import { openApiDocument } from "./openapi.js";

type Call = Site & { context: Context; caller: Person };

/** Where the reply is an empty object, a handler need give nothing. */
type Given<Name extends RouteName> = Reply<Name> extends Record<string, never> ? unknown : Reply<Name> | Response;

/** A use case about the run that the address names. */
const onRun =
  <Input, Output>(use: (factory: Factory, run: RunRow, input: Input & { actor: string }) => Promise<Output>) =>
  async ({ factory, caller }: Call, input: Input & { run: string }) =>
    use(factory, await findRun(factory.ledger, input.run), { ...input, actor: caller.name });

const CSV = {
  "Content-Type": "text/csv; charset=utf-8",
  "Content-Disposition": 'attachment; filename="jidoka-usage.csv"',
};

export const HANDLERS: { [Name in RouteName]: (call: Call, input: Parsed<Name>) => Promise<Given<Name>> } = {
  health: ({ factory }) => latestEventId(factory.ledger).then(() => ({ ok: true })),
  async signIn(call, typed) {
    const { address = "" } = getConnInfo(call.context).remote;
    return startSession(call, call.context, await checkPassword(call.factory.ledger, typed, address));
  },
  join: async (call, { token, password }) =>
    startSession(call, call.context, await acceptInvitation(call.factory.ledger, token, password)),
  signOut: (call) => endSession(call, call.context),
  me: async ({ caller, demo = false }) => ({ ...caller, demo }),

  runs: async ({ factory }, filter) => ({ runs: await runLines(factory, filter) }),
  start: ({ factory, caller }, order) => actions.start(factory, { ...order, actor: caller.name }),
  run: onRun(runPage),
  phase: onRun(phasePage),
  file: onRun(fileOf),
  diff: onRun(diffOf),
  receipt: onRun(verificationOf),
  approve: onRun(actions.answering(true)),
  reject: onRun(actions.answering(false)),
  waive: onRun(actions.waiveOne),
  note: onRun(actions.note),
  revise: onRun(actions.revise),
  resume: onRun(actions.resume),
  retry: onRun(actions.retry),
  cancel: onRun(actions.stop),
  events: (call, asked) => streamEvents(call, call.context, asked),

  inbox: ({ factory }, { since }) => inboxOf(factory, since),
  works: async ({ factory }, filter) => ({ works: await workLines(factory, filter) }),
  work: ({ factory }, { work }) => workPage(factory, work),
  activity: async ({ factory }, page) => ({ entries: await activityOf(factory.ledger, page) }),
  repositories: async ({ factory }) => ({ repositories: await projects.listRepositories(factory.ledger) }),
  projects: async ({ factory }) => ({ projects: await projects.listProjects(factory.ledger) }),
  project: ({ factory }, { id }) => projects.projectPage(factory.ledger, id),
  saveProject: ({ factory }, project) => projects.saveProject(factory.ledger, project),
  removeProject: ({ factory }, { id }) => projects.removeProject(factory.ledger, id),
  discover: ({ factory }, { folder }) => discover(factory, folder),
  import: ({ factory }, chosen) => projects.importRepositories(factory, chosen),

  queue: ({ factory }) => queueLines(factory),
  pause: ({ factory, caller }, { paused }) =>
    setQueuePause(factory, paused ? { actor: caller.name, reason: "", time: Date.now() } : null),
  approvals: ({ factory }) => approvalsOf(factory),
  backlogs: async ({ factory }) => ({ backlogs: await backlogsOf(factory) }),
  workflows: async ({ factory }, { repository }) => ({ workflows: await workflowsOf(factory, repository) }),
  merges: async ({ factory }) => ({ entries: await mergesOf(factory) }),
  deployments: async ({ factory }) => ({ deployments: await deploymentsOf(factory) }),

  providers: async ({ factory }) => ({ providers: await providersOf(factory) }),
  liftPauses: async ({ factory }) => void (await liftPauses(factory.ledger, ["quota", "overloaded", "login"])),
  runners: async ({ factory }) => ({ runners: await runnersOf(factory) }),
  usage: ({ factory }, { days }) => usageOf(factory.ledger, days),
  usageCsv: async ({ factory, context }, { days }) => context.body(await usageCsv(factory.ledger, days), 200, CSV),
  people: async ({ factory }) => ({ people: await listPeople(factory.ledger) }),
  invite: async ({ factory, url }, person) => ({ link: `${url.origin}/join#${await invite(factory.ledger, person)}` }),
  removePerson: ({ factory }, { name }) => removePerson(factory.ledger, name),
  tokens: async ({ factory }) => ({ tokens: await listTokens(factory.ledger) }),
  addToken: async ({ factory, caller }, { label, role }) => ({
    token: await issue(factory.ledger, "token", { ...caller, role }, label),
  }),
  removeToken: ({ factory }, { id }) => revokeToken(factory.ledger, id),
  settings: async ({ factory }) => settingsOf(factory),
  saveSettings: async ({ factory }, limits) => saveLimits(factory, limits),
  openapi: async () => openApiDocument(),
};
