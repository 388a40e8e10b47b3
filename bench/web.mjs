// The API and the browser app on a large ledger. usage: npm run build && node bench/web.mjs
// One real run of the demo is copied 10,000 times, with 100 events each, over 30 days and 10 repositories.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";
import { MIXED, seedRuns } from "./seed.mjs";

const [RUNS, EVENTS_EACH, SAMPLES] = [10_000, 100, 40];
const dist = fileURLToPath(new URL("../dist/", import.meta.url));
const home = mkdtempSync(join(tmpdir(), "jidoka-web-"));
const env = { PATH: process.env.PATH, HOME: home, JIDOKA_HOME: join(home, "state") };
const jidoka = (...args) =>
  JSON.parse(execFileSync(process.execPath, [`${dist}bin.js`, ...args, "--json"], { env, stdio: "pipe" }));

function report(name, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * times.length) - 1].toFixed(0).padStart(5);
  console.log(`${name.padEnd(58)} median ${at(0.5)} ms   p95 ${at(0.95)} ms`);
}

async function measure(name, samples, act) {
  const times = [];
  for (let sample = 0; sample <= samples; sample++) {
    const start = performance.now();
    times.push((await act(sample)) ?? performance.now() - start);
  }
  report(name, times.slice(1));
}

async function measureRoutes(url, headers, run) {
  const body = JSON.stringify({ name: "All", repositories: ["repository2", "repository3", "repository4"] });
  const project = (await (await fetch(`${url}/api/projects`, { method: "POST", headers, body })).json()).id;
  const began = performance.now();
  await (await fetch(`${url}/api/usage`, { headers })).text();
  console.log(`The first GET /api/usage after a start: ${(performance.now() - began).toFixed(0)} ms`);
  const paths = `inbox?since=${Date.now() - 86_400_000} runs runs?status=accepted runs?search=none works works?status=accepted
    works?project=${project} works/w000005001 activity repositories projects projects/${project} queue approvals backlogs
    merges deployments providers runners runs/r000005001 runs/r000005001/phase?key=base runs/${run}/diff runs/${run}/receipt
    usage?days=7 usage`;
  for (const path of paths.split(/\s+/))
    await measure(`GET /api/${path}`, SAMPLES, async () => {
      const response = await fetch(`${url}/api/${path}`, { headers });
      const text = await response.text();
      if (!response.ok) throw new Error(`${path}: ${text}`);
    });
}

/** In the page: the time of the first frame that holds these words. */
const painted = (words) =>
  new Promise((resolve) => {
    const look = () =>
      globalThis.document.body?.textContent.includes(words)
        ? resolve([performance.now(), Date.now()])
        : globalThis.requestAnimationFrame(look);
    look();
  });

async function scrolled(box) {
  const frames = [];
  for (let frame = 0; frame <= 120; frame++) {
    box.scrollTop += 200;
    frames.push(await new Promise(globalThis.requestAnimationFrame));
  }
  return frames.slice(1).map((time, at) => time - frames[at]);
}

/** With the CPU time of the page's main thread, which a busy machine changes far less than the clock's. */
async function measureScroll(page, name, selector) {
  await page.locator(selector).waitFor();
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpu = async () =>
    1000 * (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value;
  const before = await cpu();
  const frames = await page.locator(selector).evaluate(scrolled);
  report(`a frame of ${name} (CPU ${(((await cpu()) - before) / frames.length).toFixed(0)} ms)`, frames);
}

async function measurePages(page, url, headers, run) {
  for (const [path, words] of [
    ["/", "Work 10000"],
    ["/works", "Work 9999"],
    ["/runs/r000005001", "verdict"],
  ])
    await measure(`first paint with data, ${path}`, 10, async () => {
      await page.goto(url + path, { waitUntil: "commit" });
      return (await page.evaluate(painted, words))[0];
    });
  await page.goto(`${url}/runs/r000000050?tab=ledger`);
  await measure("an event, from its request to the page", 20, async (sample) => {
    const text = `Note ${sample}.`;
    const [seen, sent] = [page.evaluate(painted, text), Date.now()];
    await fetch(`${url}/api/runs/r000000050/note`, { method: "POST", headers, body: JSON.stringify({ text }) });
    return (await seen)[1] - sent;
  });
  const { phase, files } = jidoka("logs", run).logs.find(({ files }) => files.length > 0);
  writeFileSync(files[0], Array.from({ length: 100_000 }, (_, line) => `ok ${line} - a test that passed`).join("\n"));
  await page.goto(`${url}/runs/${run}?phase=${encodeURIComponent(phase)}`);
  await measureScroll(page, "a log of 100,000 lines", ".log");
  const diff = await (await fetch(`${url}/api/runs/${run}/diff`, { headers })).json();
  diff.files[0].lines = Array.from({ length: 5000 }, (_, line) => ({
    kind: "add",
    new: line + 1,
    text: `export const value${line} = ${line};`,
  }));
  await page.route("**/api/runs/*/diff*", (route) => route.fulfill({ json: diff }));
  await page.goto(`${url}/runs/${run}?tab=diff`);
  await measureScroll(page, "a diff of 5,000 lines", ".diff");
}

let server, browser;
try {
  const { run } = jidoka("demo");
  seedRuns(env.JIDOKA_HOME, run, RUNS, { changes: { status: MIXED }, events: EVENTS_EACH });
  console.log(
    `${RUNS} runs of ${EVENTS_EACH} events; Node ${process.version}, ${cpus().length} cores, load ${loadavg()[0].toFixed(1)}`,
  );
  const scripts = readdirSync(`${dist}web/assets`).filter((name) => name.endsWith(".js"));
  const bytes = scripts.reduce((sum, name) => sum + gzipSync(readFileSync(`${dist}web/assets/${name}`)).length, 0);
  console.log(`All JavaScript, gzipped: ${(bytes / 1000).toFixed(0)} kB`);
  server = spawn(process.execPath, [`${dist}bin.js`, "serve", "--port", "0"], {
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const link = new URL(String(await once(server.stdout, "data")).trim());
  const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
  const headers = { cookie, "Content-Type": "application/json" };
  await measureRoutes(link.origin, headers, run);
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-background-networking", "--no-proxy-server"],
  });
  const page = await browser.newPage();
  const [name, value] = cookie.split("=");
  await page.context().addCookies([{ name, value, url: link.origin }]);
  await measurePages(page, link.origin, headers, run);
} finally {
  await browser?.close();
  if (server?.kill()) await once(server, "exit");
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
