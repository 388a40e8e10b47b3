import * as z from "zod";
import { WAIVER_CLASSES } from "../../core/waivers.js";
import { done, get, label, post, prose, remove, type Route, time, word } from "./route.js";
import * as shape from "./shapes.js";

const text = z.string();
const list = <Name extends string, Item extends z.ZodType>(name: Name, item: Item) =>
  z.object({ [name]: z.array(item) } as Record<Name, z.ZodArray<Item>>);
const whole = z.coerce.number<number>().int().min(0);
const said = prose.min(1, "must not be empty");
const password = z.string().max(1000);
const run = { run: word };
const started = z.object({ run: text, work: text });
const page = { before: whole.optional(), limit: whole.min(1).max(200).default(50) };
const filter = {
  ...page,
  repository: word.optional(),
  project: word.optional(),
  status: shape.status.optional(),
  search: word.optional().describe("Part of the title"),
};
const period = { days: whole.min(1).max(366).default(30) };
const open = <R extends Route>(route: R) => ({ ...route, access: "public" as const });

const SIGNING_IN = {
  health: open(get("/health", "Whether the server can read its ledger", {}, z.object({ ok: z.boolean() }))),
  signIn: open(post("/auth/sign-in", "Start a session", { name: label, password }, shape.person)),
  join: open(
    post(
      "/auth/join",
      "Use an invitation to set a password, and start a session",
      { token: word, password: password.min(10, "must have at least 10 characters") },
      shape.person,
    ),
  ),
  signOut: open(post("/auth/sign-out", "End this session", {}, done)),
  me: get("/api/me", "Who is calling, and whether this is the demo", {}, shape.person.extend({ demo: z.boolean() })),
};

const RUNS = {
  runs: get("/api/runs", "Runs, newest first", filter, list("runs", shape.runLine)),
  start: post(
    "/api/runs",
    "Queue a new work",
    { repository: word, task: text, workflow: word.default("change"), base: word.default("HEAD") },
    started,
  ),
  run: get("/api/runs/:run", "A run with its phases and its ledger", run, shape.runPage),
  phase: get("/api/runs/:run/phase", "What one phase was asked, did and left", { ...run, key: word }, shape.phasePage),
  file: get(
    "/api/runs/:run/file",
    "A log or an artefact that a phase lists",
    { ...run, key: word, kind: z.enum(["log", "artifact"]), name: text },
    z.object({ text, cut: z.boolean() }),
  ),
  diff: get(
    "/api/runs/:run/diff",
    "The change between two of a run's versions, with the findings on the second",
    { ...run, from: word.optional(), to: word.optional() },
    shape.diff,
  ),
  receipt: get("/api/runs/:run/receipt", "The receipt, checked against the repository", run, shape.verification),
  approve: post(
    "/api/runs/:run/approve",
    "Approve what was shown",
    { ...run, subject: word, reason: prose.default("") },
    done,
  ),
  reject: post("/api/runs/:run/reject", "Reject what was shown", { ...run, subject: word, reason: said }, done),
  waive: post(
    "/api/runs/:run/waive",
    "Waive an open finding",
    {
      ...run,
      finding: word,
      class: z.enum(WAIVER_CLASSES),
      reason: said,
      scope: z.enum(["work", "project"]).default("work"),
    },
    done,
  ),
  note: post("/api/runs/:run/note", "Leave words for the work's next agent phase", { ...run, text: said }, done),
  revise: post(
    "/api/runs/:run/revise",
    "Go on from a run's files with a person's words",
    { ...run, message: said },
    started,
  ),
  resume: post("/api/runs/:run/resume", "Queue a stopped run", { ...run, usd: z.number().positive().optional() }, done),
  retry: post("/api/runs/:run/retry", "Run the same work again from the start", run, started),
  cancel: post("/api/runs/:run/cancel", "Stop a run for good, and keep its files", run, done),
  events: {
    ...get(
      "/api/events",
      "Every event as it is recorded. Resumes after `Last-Event-ID` or `after`, and otherwise starts now",
      { after: whole.optional(), run: word.optional() },
      text,
    ),
    mediaType: "text/event-stream",
  },
};

const WORKSPACE = {
  inbox: get(
    "/api/inbox",
    "What needs a person, and what has ended since a time",
    { since: whole.default(0) },
    z.object({
      needs: z.array(shape.need),
      needsInAll: z.number(),
      logins: z.array(shape.pause),
      moving: z.array(shape.runLine),
      ended: z.array(shape.runLine),
      cost: shape.cost,
    }),
  ),
  works: get("/api/works", "Works, by their latest run", filter, list("works", shape.workLine)),
  work: get(
    "/api/works/:work",
    "What is wanted, and each run of it",
    { work: word },
    z.object({ id: text, title: text, task: text, source: text, cost: shape.cost, runs: z.array(shape.runLine) }),
  ),
  activity: get("/api/activity", "Transitions and decisions, newest first", page, list("entries", shape.activity)),
  repositories: get(
    "/api/repositories",
    "Every repository, with its cost",
    {},
    list("repositories", shape.repository.extend({ cost: shape.cost })),
  ),
  projects: get("/api/projects", "Named groups of repositories", {}, list("projects", shape.project)),
  project: get(
    "/api/projects/:id",
    "A project's cost, and how many of its works have each status",
    { id: word },
    shape.project.extend({
      repositories: z.array(shape.repository.extend({ cost: shape.cost })),
      cost: shape.cost,
      works: z.record(text, z.number()),
    }),
  ),
  saveProject: post(
    "/api/projects",
    "Make a project, or with `id` change one",
    { id: word.optional(), name: label, repositories: z.array(word).max(500) },
    z.object({ id: text }),
  ),
  removeProject: remove("/api/projects/:id", "Forget a project, and keep its repositories", { id: word }, done),
  discover: {
    ...get(
      "/api/import",
      "Repositories in a folder of the server's, by default its user's home. Creates nothing",
      { folder: word.optional() },
      z.object({ folder: text, cut: z.boolean(), candidates: z.array(shape.candidate) }),
    ),
    access: "owner" as const,
  },
  import: post(
    "/api/import",
    "Add repositories, to the project of this name if one is given",
    { paths: z.array(word).min(1).max(200), project: label.optional() },
    z.object({ repositories: z.array(text), project: text.nullable() }),
  ),
};

const FACTORY = {
  queue: get(
    "/api/queue",
    "What is running, and why each other run waits",
    {},
    z.object({
      paused: z.object({ actor: text, reason: text, time }).nullable(),
      runs: z.array(shape.runLine.extend({ why: text.nullable(), until: time.nullable() })),
      inAll: z.number(),
    }),
  ),
  pause: post("/api/queue/pause", "Pause the queue, or let it go on", { paused: z.boolean() }, done),
  approvals: get(
    "/api/approvals",
    "Approvals that wait, and the latest answers",
    {},
    z.object({ waiting: z.array(shape.need), decided: z.array(shape.activity) }),
  ),
  backlogs: get("/api/backlogs", "Each backlog's issues with their blockers", {}, list("backlogs", shape.backlog)),
  workflows: get(
    "/api/workflows",
    "The starters, and a repository's own",
    { repository: word.optional() },
    list("workflows", z.object({ name: text, about: text, own: z.boolean(), source: text })),
  ),
  merges: get(
    "/api/merges",
    "The latest entries of the merge queues, in the order of joining",
    {},
    list("entries", shape.merge),
  ),
  deployments: get(
    "/api/deployments",
    "The latest deployments",
    {},
    list(
      "deployments",
      z.object({
        id: text,
        run: text,
        title: text,
        environment: text,
        revision: text,
        status: text,
        evidence: text,
        startedAt: time,
      }),
    ),
  ),
};

const ADMINISTRATION = {
  providers: get(
    "/api/providers",
    "Each provider's quota windows, pauses and last week",
    {},
    list(
      "providers",
      z.object({
        name: text,
        cost: shape.cost,
        pauses: z.array(shape.pause),
        windows: z.array(z.object({ name: text, used: z.number(), resetsAt: time.nullable() })),
      }),
    ),
  ),
  liftPauses: post("/api/providers/retry", "Forget every provider's pause, as after a new login", {}, done),
  runners: get("/api/runners", "The processes that execute runs", {}, list("runners", shape.runner)),
  usage: get("/api/usage", "Cost, first-pass acceptance and catches", period, shape.usage),
  usageCsv: { ...get("/api/usage.csv", "One row for each run", period, text), mediaType: "text/csv" },
  people: get(
    "/api/people",
    "Everybody who can sign in",
    {},
    list("people", shape.person.extend({ hasPassword: z.boolean() })),
  ),
  invite: post(
    "/api/people",
    "Add a person or set their role, and get a one-time link that sets their password",
    { name: label, role: shape.role },
    z.object({ link: text }),
  ),
  removePerson: remove("/api/people/:name", "Remove a person with their sessions and tokens", { name: label }, done),
  tokens: {
    ...get(
      "/api/tokens",
      "API tokens",
      {},
      list("tokens", shape.person.extend({ id: text, label: text, createdAt: time })),
    ),
    access: "owner" as const,
  },
  addToken: post(
    "/api/tokens",
    "Make a token that acts in the caller's name. It is shown once",
    { label, role: shape.role },
    z.object({ token: text }),
  ),
  removeToken: remove("/api/tokens/:id", "Revoke a token", { id: word }, done),
  settings: get(
    "/api/settings",
    "The server's settings",
    {},
    z.object({ ...shape.limits, version: text, home: text, file: text }),
  ),
  saveSettings: post("/api/settings", "Write the queue's limits to the user's config file", shape.limits, done),
  openapi: get("/api/openapi.json", "This API, in OpenAPI 3.1", {}, z.record(text, z.unknown())),
};

/** The one definition of the API. The server, its OpenAPI document and the browser's client all follow from it. */
export const ROUTES = { ...SIGNING_IN, ...RUNS, ...WORKSPACE, ...FACTORY, ...ADMINISTRATION } satisfies Record<
  string,
  Route
>;

export type RouteName = keyof typeof ROUTES;
export type Asked<Name extends RouteName> = z.input<(typeof ROUTES)[Name]["input"]>;
export type Parsed<Name extends RouteName> = z.output<(typeof ROUTES)[Name]["input"]>;
export type Reply<Name extends RouteName> = z.output<(typeof ROUTES)[Name]["reply"]>;
