import * as z from "zod";
import { PROVIDER_TYPES, SANDBOX_TYPES, THINKING_LEVELS } from "../core/settings.js";
import { deploy, github } from "./delivery.js";
import { command, count, delay, duration, list, name, size, text, variables } from "./values.js";

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();

/** A file's schema, or as much of it as some keys need: building all of it takes a noticeable part of a start. */
function fileOf<Parts extends Record<string, () => z.ZodType>>(parts: Parts) {
  return (keys?: string[]) => {
    const wanted = Object.entries(parts).filter(([key]) => keys?.includes(key) ?? true);
    const shape = Object.fromEntries(wanted.map(([key, build]) => [key, build()]));
    return section(shape as { [Key in keyof Parts]: ReturnType<Parts[Key]> });
  };
}

const check = () =>
  z.union([
    command.transform((run) => ({ run })),
    section({
      cwd: text,
      paths: list.refine((paths) => paths.length > 0, "with no path, the check would never run"),
      timeout: duration,
      env: variables,
      network: list,
      report: text,
      exclusive: z.boolean(),
    }).extend({ run: command }),
  ]);

const provider = () =>
  section({
    bin: text,
    argv: list,
    env: list,
    account: z.enum(["subscription", "key"]),
    reserve: z.number().min(0).max(1),
  })
    .extend({ type: z.enum(PROVIDER_TYPES) })
    .refine(({ type, argv }) => type !== "command" || argv?.length, "a command provider needs argv: [program, …]");

const mcpServer = () =>
  z.union([section({ args: list, env: variables }).extend({ command: text }), z.strictObject({ url: z.url() })]);

const model = { provider: name, fallback: name, model: text, thinking: z.enum(THINKING_LEVELS) };

const role = () =>
  section({
    ...model,
    prompt: text,
    tools: list,
    extensions: list,
    mcp: z.record(name, mcpServer()),
    writes: list,
    network: list,
    contextBudget: count.min(1000),
  });

const service = () =>
  section({ run: command, image: text, ready: command, env: variables, timeout: delay }).refine(
    ({ run, image }) => run ?? image,
    "a service needs run or image",
  );

const dollars = z.number().positive();
const rubric = z.record(name, text);

const budgets = {
  usdPerRun: dollars,
  usdPerWork: dollars,
  usdPerDay: dollars,
  tokensPerRun: count,
  tokensPerWork: count,
  tokensPerDay: count,
  callsPerRun: count,
  callsPerWork: count,
  callsPerDay: count,
};

const limits = () =>
  section({
    attempts: count.min(1),
    corrections: count,
    checkpoints: count,
    agentTimeout: duration,
    idleTimeout: duration,
    checkTimeout: duration,
    fallbackAfter: duration,
    backOff: duration,
    ...budgets,
  });

const review = () =>
  section({
    rounds: count.min(1),
    threshold: z.number().min(1).max(5),
    sceptics: count.max(9),
    rubric,
    lenses: z
      .record(name, section({ role: name, focus: text, rubric }))
      .refine((lenses) => Object.keys(lenses).length <= 8, "at most 8 lenses"),
  });

/** Providers, models and sandbox: what both the repository and the user's own file may set. */
const shared = {
  providers: () => z.record(name, provider()),
  defaults: () => section(model),
  sandbox: () =>
    section({
      type: z.enum(SANDBOX_TYPES),
      read: list,
      image: text,
      memory: size,
      cpus: z.number().positive(),
      pids: count.min(1),
    }),
};

export const repositoryFile = fileOf({
  ...shared,
  setup: () => z.union([z.literal(false), command]),
  setupNetwork: () => list,
  prepare: () => command,
  fix: () => command,
  checks: () => z.record(name, check()),
  services: () => z.record(name, service()),
  protect: () => list,
  copy: () => list,
  trust: () => list,
  labels: () => list,
  roles: () => z.record(name, role()),
  limits,
  review,
  github,
  deploy,
});

const serve = () =>
  section({
    parallel: count.min(1),
    perRepository: count.min(1),
    checks: count.min(1),
    awaitingReview: count.min(1),
    recoveries: count,
    drain: delay,
    lease: duration.refine((ms) => ms >= 2000, "at least 2s"),
    keepAwake: z.boolean(),
  });

const schedule = () =>
  section({ timezone: text, workflow: text, base: text }).extend({
    cron: text,
    repository: text,
    task: command,
  });

export const userFile = fileOf({
  ...shared,
  limits: () => section(budgets),
  serve,
  schedules: () => z.record(name, schedule()),
  notify: () => section({ webhook: z.url({ protocol: /^https?$/ }), command }),
  disk: () => section({ cap: size, keep: duration }),
  roles: () => z.record(name, section(model)),
});

export type RepositoryFile = z.infer<ReturnType<typeof repositoryFile>>;
export type UserFile = z.infer<ReturnType<typeof userFile>>;
