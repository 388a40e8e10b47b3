import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { userConfigFile, userHome } from "../config/folders.js";
import { loadUserFile } from "../config/load.js";
import type { UserFile } from "../config/schema.js";
import { explain, messageOf } from "../core/errors.js";
import { dueTick, tickAfter } from "../intake/schedules.js";
import { latestWithKey } from "../ledger/runs.js";
import { getFact, setFact } from "../ledger/store.js";
import { readText } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";
import { baseNamed, openRepository } from "./repositories.js";
import { plan, submit } from "./submit.js";

type Schedule = NonNullable<UserFile["schedules"]>[string] & { name: string };

interface ScheduleState {
  /** The pattern and zone that the rest is about. */
  timing: string;
  handledUntil: number;
  /** The latest run. */
  run?: string;
  /** Why the latest tick started nothing. */
  fault?: string;
}

/** Throws on one that could never start, naming its line. */
export function schedulesOf({ env, fleet }: Factory): Schedule[] {
  const file = loadUserFile(env);
  return Object.entries(file.value.schedules ?? {}).map(([name, schedule]) => {
    const repository = schedule.repository.replace(/^~(?=\/|$)/, userHome(env));
    const fault = (key: string, message: string) => file.fault(["schedules", name, key], message);
    const isUrl = fleet && repository.includes(":");
    if (!isAbsolute(repository) && !isUrl) throw fault("repository", "expected a path that starts with / or ~");
    const tick = (key: string, timezone?: string) => {
      try {
        return tickAfter({ cron: schedule.cron, timezone }, Date.now());
      } catch (error) {
        throw fault(key, key === "cron" ? messageOf(error) : "expected a time zone, such as Europe/Paris");
      }
    };
    tick("cron");
    if (tick("timezone", schedule.timezone) === undefined) throw fault("cron", "this time never comes");
    return { ...schedule, name, repository };
  });
}

const stateKey = ({ name }: Pick<Schedule, "name">) => `schedule ${name}`;

async function repositoryFor(factory: Factory, { repository }: Schedule): Promise<Repository> {
  const { fleet } = factory;
  const elsewhere =
    fleet &&
    !existsSync(repository) &&
    (await (await import("./fleet/checkouts.js")).repositoryNamed(fleet, repository));
  return elsewhere || openRepository(factory, repository);
}

async function start(
  factory: Factory,
  schedule: Schedule,
  tick: number,
  previous?: string,
): Promise<string | undefined> {
  const { name, task, workflow = "change", base: baseRef = "HEAD" } = schedule;
  const { ledger } = factory;
  const key = `schedule:${name}:${tick}`;
  // The server may have died between starting this tick and noting that it had.
  const started = await latestWithKey(ledger, key);
  if (started) return started.id;
  const last = await ledger
    .selectFrom("runs")
    .select(["status", "wake_at"])
    .where("id", "=", previous ?? "")
    .executeTakeFirst();
  // Ticks do not pile up behind a pause or a quota wait.
  if (last && (last.wake_at !== null || ["queued", "running", "interrupted"].includes(last.status))) return previous;
  const repository = await repositoryFor(factory, schedule);
  const options = { ...(await baseNamed(factory, repository, baseRef)), actor: `schedule ${name}`, allow: [] };
  const order = { task, key, options, queued: true, source: { kind: "schedule", name, tick } };
  return (await submit(factory, await plan(factory, repository, { workflow, queued: true }), order)).id;
}

/** The schedules as last read, each with the time before which it has nothing to do. An idle look is then one read. */
const read = new WeakMap<Factory, { text: string | undefined; schedules: { schedule: Schedule; next: number }[] }>();

/** Queues a run for each schedule whose tick has come. */
export async function startSchedules(factory: Factory): Promise<void> {
  const { ledger, redactor, env } = factory;
  const text = readText(userConfigFile(env));
  let known = read.get(factory);
  if (!known || known.text !== text) {
    known = { text, schedules: schedulesOf(factory).map((schedule) => ({ schedule, next: 0 })) };
    read.set(factory, known);
  }
  for (const entry of known.schedules.filter(({ next }) => next <= Date.now())) {
    const { schedule } = entry;
    const [now, timing] = [Date.now(), `${schedule.cron} ${schedule.timezone ?? ""}`];
    const stored = await getFact<ScheduleState>(ledger, stateKey(schedule));
    let state = stored?.timing === timing ? stored : { timing, handledUntil: now, run: stored?.run };
    const tick = dueTick(schedule, state.handledUntil, now);
    if (tick !== undefined) {
      const { run } = state;
      const outcome = await start(factory, schedule, tick, run).then(
        (started) => ({ run: started }),
        (error: unknown) => ({ run, fault: redactor.text(explain(error)) }),
      );
      state = { timing, handledUntil: now, ...outcome };
    }
    if (state !== stored) await setFact(ledger, stateKey(schedule), state);
    entry.next = tickAfter(schedule, state.handledUntil) ?? Infinity;
    if (tick !== undefined && state.fault) throw new Error(`"${schedule.name}" could not start. ${state.fault}`);
  }
}

/** The schedules whose latest tick started nothing, and why. */
export async function failedSchedules(factory: Factory): Promise<{ name: string; fault: string }[]> {
  const failed = [];
  for (const name of Object.keys(loadUserFile(factory.env).value.schedules ?? {})) {
    const fault = (await getFact<ScheduleState>(factory.ledger, stateKey({ name })))?.fault;
    if (fault) failed.push({ name, fault });
  }
  return failed;
}
