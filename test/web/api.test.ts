import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROUTES } from "../../src/server/contract/routes.js";
import { testFactory, until } from "../support/factory.js";
import { withMachines } from "../support/fleet.js";
import { psql } from "../support/postgres.js";
import { writeFiles } from "../support/scratch.js";
import { client, signIn, startServer, untilRun } from "./support.js";

const PASSWORD = "a made-up password";
const ODD_NAME = 'naïve "x" <b>.txt';

let factory, server, api, cookie, repository;

beforeAll(async () => {
  factory = testFactory({
    agents: {
      planner: `echo "A plan of $(echo "$prompt" | wc -c)" > $JIDOKA_ARTIFACTS/plan.md; say '"artifacts":["plan.md"]'`,
      reviewer: `grep -q round value.txt || { pass; exit; }
        say '"verdict":"fail","scores":{"task":4,"tests":5,"scope":5},"findings":[{"blocking":true,"path":"value.txt","line":1,"message":"'"$(cat value.txt)"'"}]'`,
      builder: `case $prompt in
        *Argue*) echo "round $JIDOKA_ATTEMPT" > value.txt; built;;
        *"Use teal"*) echo teal > value.txt; built;;
        *"an odd name"*) printf '%s\\n' '++ b/other' '@@ -1 +1 @@' > '${ODD_NAME}'; say '"changedFiles":[${JSON.stringify(ODD_NAME)}]';;
        *) echo '{"status":"fail","summary":"Which colour?","changedFiles":[]}';; esac`,
    },
  });
  const url = factory.env.JIDOKA_DATABASE_URL;
  // On Postgres a server executes nothing.
  if (url) await withMachines(factory, url).runner("one");
  server = await startServer(factory);
  ({ api, cookie } = await signIn(server));
  [repository] = (await api.import({ paths: [factory.repo] })).repositories;
});
afterAll(() => factory[Symbol.asyncDispose]());

async function invited(name, role) {
  const token = new URL((await api.invite({ name, role })).link).hash.slice(1);
  const { cookie } = await client(server.url).join({ token, password: PASSWORD });
  return { token, api: client(server.url, { cookie }) };
}

const routes = (chosen) => Object.keys(ROUTES).filter((name) => chosen(ROUTES[name]));

describe("the door", () => {
  test("every route under /api refuses a caller who is not signed in", async () => {
    expect(routes(({ path }) => !path.startsWith("/api/"))).toEqual(["health", "signIn", "join", "signOut"]);
    for (const headers of [{}, { authorization: "Bearer jdk_wrong" }, { cookie: `${cookie}x` }])
      for (const name of routes(({ path }) => path.startsWith("/api/")))
        expect(await client(server.url, headers)[name](), name).toMatchObject({
          http: 401,
          error: { code: "not_signed_in" },
        });
    expect(await client(server.url).health()).toMatchObject({ http: 200, ok: true });
  });

  test("every write refuses a viewer, by session or by token, and a viewer can read", async () => {
    const { token } = await api.addToken({ label: "board", role: "viewer" });
    for (const viewer of [
      (await invited("Viewer", "viewer")).api,
      client(server.url, { authorization: `Bearer ${token}` }),
    ]) {
      for (const name of [
        ...routes(({ path, method }) => path.startsWith("/api/") && method !== "GET"),
        "discover",
        "tokens",
      ])
        expect(await viewer[name](), name).toMatchObject({ http: 403, error: { code: "viewer" } });
      expect((await viewer.runs()).http).toBe(200);
    }
  });

  test("a foreign Origin or Host is refused, whoever is signed in", async () => {
    const statusWith = (headers) =>
      new Promise((resolve) =>
        request(`${server.url}/api/runs`, { headers: { cookie, ...headers } }, (reply) =>
          resolve(reply.resume().statusCode),
        ).end(),
      );
    expect(await statusWith({ origin: server.url })).toBe(200);
    for (const headers of [
      { host: `other.invalid:${server.port}` },
      { origin: "https://other.invalid" },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
    ])
      expect(await statusWith(headers), JSON.stringify(headers)).toBe(403);
    expect((await client(server.url, { cookie, origin: "https://other.invalid" }).pause({ paused: true })).http).toBe(
      403,
    );
    expect((await client(server.url, { cookie, "Content-Type": "text/plain" }).pause({ paused: true })).http).toBe(400);
    expect((await api.queue()).paused).toBeNull();
  });

  test("a link and an invitation each work once, and no secret is stored", async () => {
    const again = await fetch(server.link, { redirect: "manual" });
    expect(again.headers.get("set-cookie")).toBeNull();
    expect(again.headers.get("content-security-policy")).toMatch(
      /script-src 'self';.*default-src 'none'|default-src 'none'.*script-src 'self';/,
    );
    const { token } = await invited("Once", "owner");
    expect((await client(server.url).join({ token, password: `${PASSWORD}!` })).http).toBe(401);
    const url = factory.env.JIDOKA_DATABASE_URL;
    const ledger = url
      ? psql(url, "select schema_to_xml('jidoka', true, false, '')")
      : readFileSync(join(factory.state, "ledger.db"), "latin1");
    for (const secret of [token, PASSWORD, cookie.split("=")[1]]) expect(ledger.includes(secret)).toBe(false);
  });

  test("five wrong passwords shut a name out, even when they come at once", async () => {
    await invited("Tries", "viewer");
    const attempt = (password) => client(server.url).signIn({ name: "tries", password });
    expect(await attempt(PASSWORD)).toMatchObject({ http: 200, name: "Tries" });
    const tries = await Promise.all(Array.from({ length: 7 }, () => attempt("wrong")));
    expect(tries.map(({ http }) => http).sort()).toEqual([401, 401, 401, 401, 401, 429, 429]);
    expect((await attempt(PASSWORD)).http).toBe(429);
  });

  test("rights end with a demotion, a revocation, a sign-out or a removal, and an owner always remains", async () => {
    const second = (await invited("Second", "owner")).api;
    const script = client(server.url, {
      authorization: `Bearer ${(await second.addToken({ label: "ci", role: "owner" })).token}`,
    });
    expect(await script.me()).toMatchObject({ name: "Second", role: "owner" });
    await api.invite({ name: "second", role: "viewer" });
    expect((await script.pause({ paused: false })).http).toBe(403);
    await api.removeToken({ id: (await api.tokens()).tokens.find(({ label }) => label === "ci").id });
    expect((await script.me()).http).toBe(401);
    await second.signOut();
    expect((await second.me()).http).toBe(401);
    const third = (await invited("Third", "owner")).api;
    for (const { name } of (await api.people()).people) if (name !== "Test User") await api.removePerson({ name });
    expect((await third.me()).http).toBe(401);
    expect(await api.removePerson({ name: "Test User" })).toMatchObject({ error: { code: "last_owner" } });
    expect((await api.me()).role).toBe("owner");
  });
});

describe("work", () => {
  test("an approval of what has since changed is refused, and a note reaches the next agent", async () => {
    const { run } = await api.start({ repository, task: "Paint it", workflow: "sdlc" });
    const first = (await untilRun(api, run, "waiting")).approval.subject;
    await api.reject({ run, subject: first, reason: "Too short" });
    const { approval } = await untilRun(api, run, (now) => now.approval && now.approval.subject !== first);
    expect(await api.approve({ run, subject: first })).toMatchObject({
      http: 409,
      error: { code: "changed_since_shown" },
    });
    expect((await api.approvals()).waiting).toMatchObject([{ run }]);
    await api.note({ run, text: "Use teal" });
    await api.approve({ run, subject: approval.subject });
    const { phases } = await untilRun(api, run, "accepted");
    expect((await api.receipt({ run })).receipt).toMatchObject({ approvals: [{ actor: "Test User" }] });
    expect((await api.diff({ run })).files[0].lines.at(-1)).toEqual({ kind: "add", text: "teal", new: 1 });

    const { key } = phases.find(({ name }) => name === "plan");
    expect((await api.file({ run, key, kind: "artifact", name: "plan.md" })).text).toMatch(/^A plan/);
    for (const kind of ["artifact", "log"])
      for (const name of [
        "../../../../ledger.db",
        join(factory.repo, "value.txt"),
        "../001-base/test.log",
        "constructor",
      ])
        expect((await api.file({ run, key, kind, name })).http, name).toBe(404);
  });

  test("a question reaches the inbox, a reply revises the work, and its title is no formula in the export", async () => {
    const { run, work } = await api.start({ repository, task: "=1+1 is 100% of the task" });
    await untilRun(api, run, "blocked");
    expect((await api.inbox()).needs).toMatchObject([{ run, reason: expect.stringContaining("Which colour?") }]);
    const before = (await api.usage()).total;
    const revision = await api.revise({ run, message: "Write a file with an odd name" });
    await untilRun(api, revision.run, "accepted");
    expect((await api.diff({ run: revision.run })).files).toMatchObject([
      { path: ODD_NAME, lines: [{ kind: "hunk" }, { text: "++ b/other" }, { text: "@@ -1 +1 @@" }] },
    ]);
    expect(await api.inbox()).toMatchObject({ needs: [], needsInAll: 0 });
    const { id } = await api.saveProject({ name: "Counted", repositories: [repository] });
    const statuses = (await api.works({ project: id })).works.map(({ status }) => status);
    const counted = Object.entries((await api.project({ id })).works);
    expect(counted.flatMap(([status, count]) => Array(count).fill(status)).sort()).toEqual(statuses.sort());
    await api.removeProject({ id });
    expect((await api.works({ search: "0% OF" })).works).toMatchObject([{ work, runs: 2, cost: { usd: null } }]);
    expect((await api.works({ search: "1%task" })).works).toEqual([]);
    expect((await api.usage()).total).toMatchObject({
      accepted: before.accepted + 1,
      cost: { usd: null, unpriced: before.cost.unpriced + 2 },
    });
    const csv = await (await api.usageCsv()).response.text();
    expect(csv).toContain(",'=1+1 is 100% of the task,change,accepted,script,true,,,false,,2,2");
  });

  test("each attempt keeps its own findings, and a waiver takes a blocked run on", async () => {
    const { run } = await api.start({ repository, task: "Argue" });
    const { findings } = await untilRun(api, run, "blocked");
    const [, first, second] = (await api.diff({ run })).versions;
    expect((await api.diff({ run, to: first.commit })).findings).toMatchObject([
      { message: "round 1", path: "value.txt", line: 1 },
    ]);
    expect(await api.diff({ run, from: first.commit, to: second.commit })).toMatchObject({
      files: [{ lines: [{ kind: "hunk" }, { kind: "del", text: "round 1" }, { kind: "add", text: "round 2" }] }],
      findings: [{ message: "round 2" }],
    });
    expect((await api.diff({ run, to: "HEAD" })).http).toBe(404);
    await api.waive({ run, finding: findings[0].id, class: "false-alarm", reason: "It is right" });
    await untilRun(api, run, "accepted");
    expect((await api.usage()).models).toMatchObject([{ name: "script", catches: { review: 1 } }]);
  });

  test("a paused queue says why a run waits, and the run can be cancelled and retried", async () => {
    await api.pause({ paused: true });
    const { run, work } = await api.start({ repository, task: "Use teal", workflow: "build" });
    expect((await api.queue()).runs).toMatchObject([{ run, why: expect.stringContaining("paused") }]);
    await api.cancel({ run });
    const again = await api.retry({ run });
    await api.pause({ paused: false });
    await untilRun(api, again.run, "accepted");
    expect((await api.work({ work })).runs).toMatchObject([
      { status: "accepted" },
      { reason: "Test User cancelled it." },
    ]);
  });

  test("events of a run from the CLI arrive live, and resume after a drop with none lost or repeated", async () => {
    const read = async ({ response }, last) => {
      let text = "";
      for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
        const events = [...(text += chunk).matchAll(/^data: (\{"id.*)\nid: \d+\n\n/gm)].map(([, data]) =>
          JSON.parse(data),
        );
        if (events.some(last)) return events.slice(0, events.findIndex(last) + 1);
      }
    };
    const stream = await api.events();
    const running = factory.run("Use teal", "-w", "build");
    const before = await read(stream, ({ type }) => type === "phase-started");
    const { run } = await running;
    const resumed = await client(server.url, { cookie, "Last-Event-ID": String(before.at(-1).id) }).events();
    const after = await read(resumed, ({ to }) => to === "accepted");
    expect([...before, ...after]).toEqual((await factory.jidoka("logs", run)).events);
  });

  test("bad input is refused with its cause", async () => {
    const refusals = [
      [api.start({ repository, task: " " }), 400, "empty"],
      [api.start({ repository, task: "x", workflow: "chnage" }), 404, "change"],
      [api.start({ repository, task: "x", base: "--all" }), 404, "no commit"],
      [api.start({ repository: "none", task: "x" }), 404, "Import it"],
      [api.runs({ limit: 100_000 }), 400, "limit"],
      [api.runs({ serach: "x" }), 400, "serach"],
      [api.run({ run: "\0" }), 400, "one line"],
      [api.import({ paths: [factory.home] }), 400, "not in a git repository"],
    ];
    for (const [asked, http, words] of refusals)
      expect(await asked).toMatchObject({ http, error: { message: expect.stringContaining(words) } });
    const streamed = { method: "POST", duplex: "half", headers: { cookie, "Content-Type": "application/json" } };
    expect(
      (await fetch(`${server.url}/api/queue/pause`, { ...streamed, body: new Blob(['{"paused":false}']).stream() }))
        .status,
    ).toBe(200);
    expect(await factory.text("serve", "--port", "0")).toMatchObject({ code: 2, stdout: "" });
    const taken = await factory.start(["serve", "--port", server.port], {
      env: { JIDOKA_HOME: join(factory.root, "other") },
    }).done;
    expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining("Cannot listen") });
  });
});

test("the search for repositories reads no secret and creates nothing", async () => {
  const path = join(factory.root, "code/linked");
  mkdirSync(path, { recursive: true });
  factory.git("init", "-q", "-b", "trunk", path);
  factory.git("-C", path, "remote", "add", "origin", "https://user:made-up-token@forge.invalid/a/b.git");
  writeFiles(path, { ".env": "Secret words are here\n", "package.json": "{}" });
  symlinkSync(".env", join(path, "README.md"));
  factory.write({ "README.md": "\uFEFF# Title\r\n\r\nWhat it is for.\r\n" });
  expect((await api.discover({ folder: factory.root })).candidates).toMatchObject([
    {
      path,
      branch: "trunk",
      remote: "https://forge.invalid/a/b.git",
      manifests: ["package.json"],
      about: null,
      imported: false,
    },
    { path: factory.repo, about: "What it is for.", imported: true },
  ]);
  expect((await api.repositories()).repositories).toHaveLength(1);
});

test("settings keep the rest of the user's file, and hold at once", async () => {
  writeFiles(factory.home, { ".config/jidoka/config.yaml": "# Mine\nserve: { drain: 1s }\n" });
  await api.saveSettings({ parallel: 7, perRepository: 3 });
  await until(async () => (await api.settings()).parallel === 7);
  expect(readFileSync(join(factory.home, ".config/jidoka/config.yaml"), "utf8")).toMatch(/# Mine[^]*drain: 1s/);
});

test("the OpenAPI document has every route, and every list answers as it says", async () => {
  const { paths } = await api.openapi();
  const operations = Object.values(paths).flatMap((methods) =>
    Object.values(methods).map(({ operationId }) => operationId),
  );
  expect(operations.sort()).toEqual(Object.keys(ROUTES).sort());
  expect(paths["/api/runs/{run}/approve"].post).toMatchObject({
    parameters: [{ name: "run", in: "path", required: true }],
    requestBody: { content: { "application/json": { schema: { required: ["subject"] } } } },
  });
  for (const name of routes(({ method, path, mediaType }) => method === "GET" && !path.includes(":") && !mediaType))
    expect((await api[name]()).http, name).toBe(200);
});
