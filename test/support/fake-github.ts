import { execFile, execFileSync } from "node:child_process";
import { createHash, createHmac, createVerify, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect } from "vitest";
import { Answer, EFFECTS, graphqlRootOf, operationsOf } from "./fake-github-routes.js";
import { answerGraphql, describeApi } from "./fake-github-spec.js";
import { createWorld } from "./fake-github-world.js";
import { scratch } from "./scratch.js";

export const TOKEN = "made-up-token-of-the-operator";
export const APP_TOKEN = "made-up-token-of-the-app";
export const WEBHOOK_SECRET = "made-up-webhook-secret";
export const NAME = "acme/shop";

const CALLERS = { [TOKEN]: "operator", [APP_TOKEN]: "factory[bot]" };

export const signed = (body, { secret = WEBHOOK_SECRET, id = randomUUID(), event = "issues" } = {}) => ({
  method: "POST",
  body,
  headers: {
    "content-type": "application/json",
    "x-github-delivery": id,
    "x-github-event": event,
    "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  },
});

function gitBackend(root, request, url, input) {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "user",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: request.headers["git-protocol"],
  };
  return new Promise((resolve) => {
    const child = execFile("git", ["http-backend"], { env, encoding: "buffer", maxBuffer: 1 << 28 }, (_, output) => {
      const end = output.indexOf("\r\n\r\n");
      const lines = output.toString("latin1", 0, end).split("\r\n");
      const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
      resolve(new Answer(Number.parseInt(Status), output.subarray(end + 4), headers));
    });
    child.stdin.on("error", () => {}).end(input);
  });
}

let api;

/**
 * A GitHub Enterprise Server on loopback, with one repository. Every request and reply is held to GitHub's own
 * descriptions, and disposal fails if one broke them. Only what `interfere` answers is exempt.
 */
export async function fakeGitHub() {
  const folder = scratch();
  const bare = join(folder.path, `${NAME}.git`);
  mkdirSync(bare, { recursive: true });
  execFileSync("git", ["init", "-q", "--bare", "-b", "main", bare]);
  execFileSync("git", ["-C", bare, "config", "receive.autogc", "false"]);
  const server = createServer(
    (request, response) =>
      void serve(request, response).catch((error) => {
        faults.push(error.stack);
        response.destroy();
      }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const site = `http://127.0.0.1:${server.address().port}`;
  const faults = [];

  const github = Object.assign(
    createWorld(bare, (event) => github.onEvent(event)),
    {
      bare,
      site,
      url: `${site}/${NAME}.git`,
      env: { GH_ENTERPRISE_TOKEN: TOKEN },
      /** Every request, and the name of every effect that took place. */
      requests: [],
      effects: [],
      count: (effect) => github.effects.filter((each) => each === effect).length,
      pageSize: 100,
      appPublicKey: undefined,
      onEvent: () => {},
      /** Hears of each request "before" and "after" it is served. It may give an `Answer`, or "drop" the connection. */
      interfere: () => undefined,
      async [Symbol.asyncDispose]() {
        server.closeAllConnections();
        server.close();
        folder[Symbol.dispose]();
        expect(faults, "breaches of GitHub's API description").toEqual([]);
      },
    },
  );
  const operations = operationsOf(github, { site, name: NAME, appToken: APP_TOKEN });
  api ??= describeApi(Object.keys(operations));

  function callerOf({ authorization = "" }) {
    const [scheme, secret = ""] = authorization.split(" ");
    if (scheme === "Basic") return CALLERS[atob(secret).replace("x-access-token:", "")];
    const [header, claims, signature] = secret.split(".");
    const verifying = signature && createVerify("sha256").update(`${header}.${claims}`);
    return verifying && verifying.verify(github.appPublicKey, signature, "base64url") ? "app" : CALLERS[secret];
  }

  function paged(url, value, { page = 1, per_page = 30 }) {
    const items = Array.isArray(value) ? value : value?.check_runs;
    if (!items) return new Answer(200, value);
    const size = Math.min(per_page, github.pageSize);
    const some = items.slice((page - 1) * size, page * size);
    const next = new URL(url);
    next.searchParams.set("page", page + 1);
    const headers = items.length > page * size ? { link: `<${next}>; rel="next"` } : {};
    return new Answer(200, Array.isArray(value) ? some : { total_count: items.length, check_runs: some }, headers);
  }

  /** What a request is, and how to serve it. */
  function read(request, url, input, caller) {
    if (url.pathname.startsWith(`/${NAME}.git/`)) {
      const pushing = url.pathname.endsWith("/git-receive-pack") && input.length > 4;
      return { id: "git", effect: pushing && "push", answer: () => gitBackend(folder.path, request, url, input) };
    }
    if (url.pathname.startsWith("/logs/"))
      return {
        id: "log",
        answer: () => new Answer(200, github.logs?.[url.pathname.slice(6)] ?? "", { "content-type": "text/plain" }),
      };
    const body = input.length > 0 ? JSON.parse(input) : undefined;
    if (url.pathname === "/api/graphql") {
      const answer = () => {
        const result = answerGraphql(body, graphqlRootOf(github));
        faults.push(...(result.errors ?? []).filter((each) => !each.originalError?.isRefusal).map(String));
        return new Answer(200, result);
      };
      return { id: "graphql", effect: body.query.startsWith("mutation") && "enqueue", answer };
    }
    const { route, parameters, ...reading } = api.read(
      request.method,
      url.pathname.replace(/^\/api\/v3/, ""),
      url.searchParams,
      body,
    );
    faults.push(...reading.faults);
    if (parameters?.owner && `${parameters.owner}/${parameters.repo}` !== NAME) faults.push(`${url} is not origin's`);
    const answer = () => {
      if (!route) return new Answer(404, { message: "Not Found" });
      const given = operations[route.id]({ ...parameters, ...body, caller });
      const { status, value, headers } = given instanceof Answer ? given : paged(url, given, parameters);
      const reply = api.reply(route, status, value);
      faults.push(...reply.faults);
      if (request.method !== "GET" || status !== 200) return new Answer(status, reply.value, headers);
      // A test's own small pages do not look full to a client, so for those the link counts as content.
      const etag = `W/"${createHash("sha1")
        .update(JSON.stringify([reply.value, github.pageSize < 100 && headers]))
        .digest("hex")}"`;
      return request.headers["if-none-match"] === etag
        ? new Answer(304)
        : new Answer(200, reply.value, { ...headers, etag });
    };
    return { id: route?.id, effect: EFFECTS[route?.id], answer };
  }

  async function serve(request, response) {
    const url = new URL(request.url, site);
    const input = await buffer(request).catch(() => undefined);
    if (!input) return;
    const caller = callerOf(request.headers);
    const { id, effect, answer } = read(request, url, input, caller);
    const seen = { id, effect, url: request.url, caller, time: Date.now() };
    github.requests.push(seen);
    let reply = caller ? await github.interfere(seen, "before") : new Answer(401, { message: "Bad credentials" });
    if (!reply) {
      const served = await answer();
      // After a lost reply git's HTTP library sends the same push again, which the remote turns down.
      const took = effect === "push" ? served.value.includes("ok refs/heads/") : served.status < 300;
      if (effect && took) github.effects.push(effect);
      reply = (await github.interfere(seen, "after")) ?? served;
    }
    if (reply === "drop") return void response.destroy();
    seen.status = reply.status;
    const raw = reply.value === undefined || typeof reply.value === "string" || Buffer.isBuffer(reply.value);
    response.writeHead(reply.status, { ...(!raw && { "content-type": "application/json" }), ...reply.headers });
    response.end(raw ? reply.value : JSON.stringify(reply.value));
  }

  return github;
}
