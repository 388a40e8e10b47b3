import type { CommandSpec } from "../command.js";

const serving = () => import("../actions/serve.js");
const reporting = () => import("../actions/report.js");

export const SERVING: CommandSpec[] = [
  {
    usage: "serve",
    summary: "the browser app, its API, the queue and the schedules; prints a sign-in link",
    options: {
      "--port <number>": "0 picks a free one (default: 7417, if it is free)",
      "--host <address>": "where to listen (default: 127.0.0.1)",
      "--url <address>": "where people reach it, as through a proxy or a tunnel",
      "--until-idle": "take only detached runs, with no browser app, and exit when none is left",
    },
    load: async () => (await serving()).serve,
  },
  {
    usage: "runner",
    summary: "execute queued runs from the database in JIDOKA_DATABASE_URL; SIGTERM drains it",
    options: {
      "--capacity <n>": "how many runs to take at once (default: serve.parallel, or 4)",
      "--label <name...>": "also take runs whose config asks for this label",
      "--name <name>": "what the page calls it (default: the host's name)",
    },
    examples: ["runner --capacity 8 --label gpu"],
    load: async () => (await serving()).runner,
  },
  {
    usage: "migrate",
    summary: "copy this home into the empty database in JIDOKA_DATABASE_URL; the home stays as it is",
    load: async () => (await import("../actions/migrate.js")).migrate,
  },
  {
    usage: "queue",
    summary: "what is running, and why each other run waits",
    load: async () => (await reporting()).queue,
  },
  {
    usage: "pause",
    summary: "let the queue start nothing more",
    options: { "--reason <text>": "shown beside the runs that wait" },
    load: async () => (await serving()).pause,
  },
  {
    usage: "unpause",
    summary: "let the queue go on",
    options: { "--providers": "also forget quota and login pauses, as after buying more" },
    load: async () => (await serving()).unpause,
  },
  {
    usage: "report",
    summary: "the morning page: what needs you, what is ready, what failed, and the cost",
    options: { "--since <duration>": "how far back to look (default: 24h)" },
    load: async () => (await reporting()).report,
  },
  {
    usage: "cost",
    summary: "spending by work, repository, role and model",
    options: {
      "--since <duration>": "how far back to look, such as 7d",
      "--all": "every repository, and not just this one",
    },
    load: async () => (await reporting()).cost,
  },
  {
    usage: "gc",
    summary: "reclaim workspaces, caches and old logs; never the only copy of any work",
    options: {
      "--dry-run": "say what would go, and change nothing",
      "--auto": "as the automatic sweep: keep recent workspaces warm",
    },
    load: async () => (await import("../actions/gc.js")).gc,
  },
];
