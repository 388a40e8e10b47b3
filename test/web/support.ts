import { createRequire } from "node:module";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { ROUTES } from "../../src/server/contract/routes.js";
import { findProgram } from "../../src/system/files.js";
import { until } from "../support/factory.js";

/** A caller of the API, by route name. Every good reply is checked against the API's own definition. */
export function client(url, headers = {}) {
  const send = async (name, input = {}) => {
    const { method, path, reply, mediaType } = ROUTES[name];
    const fields = Object.entries(input).filter(([key]) => !path.includes(`:${key}`));
    const address = url + path.replace(/:(\w+)/g, (_, key) => encodeURIComponent(input[key] ?? "x"));
    const response = await fetch(method === "POST" ? address : `${address}?${new URLSearchParams(fields)}`, {
      method,
      headers: { "Content-Type": "application/json", ...headers },
      body: method === "POST" ? JSON.stringify(Object.fromEntries(fields)) : undefined,
    });
    const { status, ok } = response;
    const cookie = response.headers.get("set-cookie")?.split(";")[0];
    if (ok && mediaType) return { http: status, response };
    const body = await response.json();
    if (ok) expect(reply.parse(body), name).toEqual(body);
    return { ...body, http: status, cookie };
  };
  return Object.fromEntries(Object.keys(ROUTES).map((name) => [name, (input) => send(name, input)]));
}

/** Starts `jidoka serve`, or another command that prints a sign-in link. */
export async function startServer(factory, args = ["serve", "--port", "0"]) {
  const { child, done, seen } = factory.start(args);
  await until(() => seen.stdout.includes("\n") || child.exitCode !== null, 600_000);
  expect(seen.stdout, seen.stderr).toMatch(/^https?:\S+\n$/);
  const link = seen.stdout.trim();
  return { child, done, seen, link, url: new URL(link).origin, port: new URL(link).port };
}

/** Spends the server's link, and gives its owner's client. */
export async function signIn({ link, url }) {
  const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
  return { api: client(url, { cookie }), cookie };
}

export async function untilRun(api, run, condition) {
  const holds = typeof condition === "string" ? ({ status }) => status === condition : condition;
  return until(() => api.run({ run }).then((found) => holds(found) && found));
}

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--no-proxy-server",
];

/** A page in Chromium. Disposal fails if a script threw, or the content security policy was broken. */
export async function openBrowser(options = {}) {
  const executablePath = findProgram(process.env.CHROMIUM ?? "chromium", process.env);
  const browser = await chromium.launch({ executablePath, args: QUIET });
  const context = await browser.newContext({
    viewport: { width: 1360, height: 860 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  const dispose = async () => {
    await browser.close();
    expect(faults).toEqual([]);
  };
  return { page, [Symbol.asyncDispose]: dispose };
}

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** What axe rates serious or critical on the page as it is now. */
export async function seriousFaults(page) {
  if (!(await page.evaluate("Boolean(window.axe)"))) await page.evaluate(AXE);
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"], preload: false })');
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 160)} ${nodes[0].failureSummary}`);
}
