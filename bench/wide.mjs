// Times every command, the library and every API route, on a small input and on one ten times as large.
// usage: npm run bench:wide -- [PART...] [--only REGEX] [--runs N] [--sizes A,B] [--repo DIR --setup COMMAND --check COMMAND]
// With --postgres URL, each home is migrated to a new database on that server first; "own" starts a server for it.
// Parts: files, diff, ledger, queue, parallel, migrate, runner, checkout, forge, deploy and sandbox, which needs podman.
// With --repo, also real and dependencies. By default, all.
// On a busy machine, --under "chrt -r 1 timeout 20" gives each timed command the processors to itself.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { timeDependencies } from "./wide/dependencies.mjs";
import { PARTS, realPart } from "./wide/parts.mjs";
import { SERVICES } from "./wide/services.mjs";
import { BIN, cpuOf, Site } from "./wide/site.mjs";

const names = ["only", "runs", "sizes", "repo", "setup", "check", "postgres", "under"];
const options = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
const { values: flags, positionals } = parseArgs({ options, allowPositionals: true });
const real = flags.repo && { ...flags, repo: resolve(flags.repo) };
const parts = { ...PARTS, ...SERVICES, ...(real && { real: realPart(real) }) };
const under = flags.under?.split(" ") ?? [];
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The medians of wall and CPU time. A command's CPU leaves out most of git's, and a server's takes it in. */
async function measure(site, prepare) {
  const samples = [];
  while (samples.length < Number(flags.runs ?? 3)) {
    const act = await prepare(site);
    const { pid = process.pid, repeats = 1, undo } = act;
    if (repeats > 1) await act();
    site.under = under;
    const [began, used] = [performance.now(), cpuOf(pid)];
    for (let done = 0; done < repeats; done++) await act();
    samples.push({ wall: (performance.now() - began) / repeats, cpu: (cpuOf(pid) - used) / repeats });
    site.under = [];
    await undo?.();
  }
  return { wall: median(samples.map(({ wall }) => wall)), cpu: median(samples.map(({ cpu }) => cpu)) };
}

function lineOf(name, figures) {
  const cells = figures.map(({ wall, cpu }) => `${wall.toFixed(0)} (${cpu.toFixed(0)})`.padStart(16));
  const growth = figures.length > 1 ? `  ×${(figures.at(-1).wall / figures[0].wall).toFixed(1)}` : "";
  return name.slice(0, 52).padEnd(52) + cells.join("") + growth;
}

/** The sizes take turns, so that a change in the machine's load touches both. */
async function runPart(name) {
  const { open, cases, sizes: usual, needs } = parts[name];
  if (needs && !existsSync(needs)) return console.log(`\n${name}: not timed, for lack of ${needs}`);
  const sizes = flags.sizes?.split(",").map(Number) ?? usual;
  const sites = [];
  const tidy = () => Promise.all([...Site.all].map((site) => site.remove()));
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => tidy().then(() => process.exit(1)));
  try {
    for (const size of sizes) sites.push(await open(size));
    for (const site of flags.postgres && !(name in SERVICES) ? sites : [])
      await site.moveToPostgres(flags.postgres === "own" ? undefined : flags.postgres);
    console.log(
      `\n${`${name}: ms of wall (and CPU) time`.padEnd(52)}${sizes.map((size) => `${size}`.padStart(16)).join("")}`,
    );
    for (const title of Object.keys(cases(sizes[0])).filter((each) => new RegExp(flags.only ?? "").test(each))) {
      const figures = [];
      for (const [at, site] of sites.entries()) figures.push(await measure(site, cases(sizes[at])[title]));
      console.log(lineOf(title, figures));
    }
  } finally {
    await tidy();
  }
  console.log(`Load at the end: ${loadavg()[0].toFixed(1)}`);
}

/** The commands of `--help` and the routes of the API's own description for which there is no case. */
async function untimed() {
  const site = new Site({});
  const { paths } = await site.api("GET", "/api/openapi.json").finally(() => site.remove());
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ":$1")}`),
  );
  const commands = execFileSync(process.execPath, [BIN, "--help"], { encoding: "utf8" }).match(
    /(?<=^ {2})\w+(?= \[opt)/gm,
  );
  const timed = Object.values(parts)
    .flatMap(({ cases }) => Object.keys(cases(0)))
    .map((title) => /^([A-Z]+ )?[^ ,?]+/.exec(title)[0]);
  return [...commands, ...routes].filter((each) => !timed.includes(each));
}

const known = [...Object.keys(parts), ...(real ? ["dependencies"] : [])];
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) throw new Error(`There is no part "${unknown}". Choose from: ${known.join(", ")}`);
console.log(`Node ${process.version}, ${cpus().length} cores, load ${loadavg()[0].toFixed(1)}`);
console.log(`Not timed: ${(await untimed()).join(", ") || "nothing"}`);
for (const name of positionals.length > 0 ? positionals : known)
  await (name === "dependencies" ? timeDependencies(real, median, under) : runPart(name));
