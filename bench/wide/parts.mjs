// The inputs. A part makes a site of each of its sizes, and names the cases to time on it.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { APART_MS, MIXED, seededId, seedRuns } from "../seed.mjs";
import { backlogOf, COMMANDS, finishBacklog, sample, submitted, withLibrary } from "./commands.mjs";
import { ROUTES, served } from "./routes.mjs";
import { Site, writeFiles } from "./site.mjs";

const EVERYTHING = { ...COMMANDS, ...ROUTES };
const PHASES = ["001-base", "002-build", "003-check", "004-review"];
const LOGS_KEPT_MS = 14 * 86_400_000;

export const numbers = (count) => Array.from({ length: count }, (_, at) => at + 1);

/** Ten files to a folder, and ten folders to a folder. Every second is a test. */
export function sourceFiles(count) {
  const file = (number) => {
    const path = `src/${[...String(Math.floor(number / 10))].join("/")}/unit${number}`;
    const test = `test("unit ${number} is doubled", () => {\n  expect(double(${number})).toBe(${2 * number});\n});\n`;
    return number % 2 ? [`${path}.js`, `export const unit = ${number};\n`] : [`${path}.test.js`, test];
  };
  return Object.fromEntries(numbers(count).map(file));
}

/** Adds a line to each source file, and a test to each test file. */
const EDIT_ALL = `stamp=$(date +%N); find src -type f | while read -r file; do
  case $file in
  *.test.js) echo "test('more $stamp', () => expect(double(1)).toBe(2));" ;;
  *) echo "void 0;" ;;
  esac >> "$file"
done`;

/** What the seeded runs would have left after clean-up: the logs of recent and blocked ones, refs and merged branches. */
function leaveTraces(site, count, commit) {
  for (const number of numbers(count)) {
    const id = seededId("r", number);
    const isKept = number % 50 === 0 || (count - number) * APART_MS < LOGS_KEPT_MS;
    const logs = isKept ? PHASES.map((phase) => [`phases/${phase}/agent.log`, "Done.\n"]) : [];
    writeFiles(join(site.state, "runs", id), Object.fromEntries(logs));
    const refs = number % 10 === 1 ? [`jidoka/runs/${id}/002-build`, `heads/jidoka/work-${number}`] : [];
    writeFiles(join(site.repo, ".git/refs"), Object.fromEntries(refs.map((ref) => [ref, `${commit}\n`])));
  }
}

/** Lets the queue go until `count` more runs have been accepted. */
export const drained = (count) => async (site) => {
  const { pid } = await served(site);
  const since = new Date().toISOString();
  const done = async () => {
    const { runs } = await site.api("GET", "/api/runs?status=accepted&limit=200");
    return runs.filter(({ updatedAt }) => updatedAt > since).length;
  };
  const pause = (paused) => site.api("POST", "/api/queue/pause", { paused });
  const act = async () => {
    await pause(false);
    while ((await done()) < count) await sleep(200);
  };
  const undo = async () => {
    await pause(true);
    while ((await site.api("GET", "/api/runs?status=running")).runs.length > 0) await sleep(200);
  };
  return Object.assign(act, { pid, undo });
};

async function enqueue(site) {
  await served(site);
  const [{ id }] = (await site.api("GET", "/api/repositories")).repositories;
  return site.api("POST", "/api/runs", { repository: id, task: "Make a change" });
}

export const PARTS = {
  files: { sizes: [20_000, 200_000], open: (size) => new Site({ files: sourceFiles(size) }), cases: () => EVERYTHING },
  diff: {
    sizes: [500, 5000],
    open: (size) => new Site({ files: sourceFiles(size), edit: EDIT_ALL }),
    cases: () => EVERYTHING,
  },
  ledger: {
    sizes: [10_000, 100_000],
    async open(size) {
      const site = new Site({ files: sourceFiles(50) });
      const { run, base } = await sample(site);
      const branch = `case when ${MIXED} = 'accepted' then 'jidoka/work-' || n end`;
      seedRuns(site.state, run, size, { changes: { status: MIXED, branch } });
      leaveTraces(site, size, base);
      return site;
    },
    cases: () => EVERYTHING,
  },
  queue: {
    sizes: [1000, 10_000],
    async open(size) {
      const site = new Site({ files: sourceFiles(50) });
      const { run } = await enqueue(site);
      await site.stopServer();
      await site.jidoka("unpause");
      site.paused = false;
      seedRuns(site.state, run, size, { changes: { repository: "t.repository" } });
      return site;
    },
    cases: () => ({ ...EVERYTHING, "serve, 10 queued runs": drained(10) }),
  },
  parallel: {
    sizes: [6, 64],
    open: () => new Site({ files: sourceFiles(50) }),
    cases: (size) => ({
      "backlog --parallel": async (site) => {
        await sample(site);
        const folder = backlogOf(site, size);
        return () => finishBacklog(site, folder, "--parallel", String(size));
      },
      "library: submit": withLibrary((factory) => Promise.all(numbers(size).map(() => submitted(factory)))),
      "run, a process each": async (site) => {
        const acts = await Promise.all(numbers(size).map(() => COMMANDS.run(site)));
        return () => Promise.all(acts.map((act) => act()));
      },
      serve: async (site) => {
        for (let queued = 0; queued < size; queued++) await enqueue(site);
        await site.api("POST", "/api/settings", { parallel: size, perRepository: size });
        return drained(size)(site);
      },
    }),
  },
};

/** A repository of the user's, with its own setup and check. */
export const realPart = ({ repo, setup, check }) => ({
  sizes: ["real"],
  open: () => realSite({ repo, setup, check }),
  cases: () => EVERYTHING,
});

export function realSite({ repo, setup, check = "sh check.sh" }) {
  const site = new Site({ from: repo, config: { setup, checks: { test: check, script: "sh check.sh" } } });
  // Setup reaches the registries that the user's own settings name.
  Object.assign(
    site.env,
    Object.fromEntries(
      Object.entries(process.env).filter(([name]) => /^npm_config_|proxy$|_CERTS?(_FILE)?$/i.test(name)),
    ),
  );
  site.env.npm_config_userconfig ??= join(process.env.HOME, ".npmrc");
  return site;
}
