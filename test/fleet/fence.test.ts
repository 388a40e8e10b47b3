import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Redactor } from "../../src/core/redact.js";
import { connect } from "../../src/forge/github/client.js";
import { behind } from "../../src/system/fence.js";
import { fetchOutside } from "../../src/system/http.js";
import { packageFile } from "../../src/system/package.js";
import { runProgram } from "../../src/system/run-program.js";
import { until } from "../support/factory.js";
import { scratch } from "../support/scratch.js";

/** A fence that holds for so many looks, and tells nobody by itself: as a lease whose timer has not run yet. */
function fenceFor(looks) {
  const ending = new AbortController();
  return {
    signal: ending.signal,
    left: () => (!ending.signal.aborted && looks-- > 0 ? 1000 : 0),
    end: () => ending.abort(),
  };
}

async function listening(onRequest = (reply) => reply.end()) {
  const heard = [];
  const server = createServer((request, reply) => (heard.push(request.method), onRequest(reply)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const send = (method, fence) => behind(fence, () => fetchOutside(url, { method }));
  return { heard, send, url, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

test("a write does not leave if the right to it ends before it is sent, or while its connection is made", async () => {
  using site = await listening();
  for (const looks of [0, 1]) await expect(site.send("POST", fenceFor(looks))).rejects.toThrow();
  await site.send("GET", fenceFor(0));
  await site.send("PUT", fenceFor(2));
  expect(site.heard).toEqual(["GET", "PUT"]);
});

test("a write that is on its way is given up when the right ends", async () => {
  const fence = fenceFor(Infinity);
  using site = await listening(fence.end);
  await expect(site.send("POST", fence)).rejects.toThrow(/abort/);
});

test("a write that waits in GitHub's throttle is held to its own caller's right", async () => {
  const [lost, kept] = [fenceFor(Infinity), fenceFor(Infinity)];
  using site = await listening((reply) => (lost.end(), reply.end()));
  const { client } = await connect({ api: site.url, hosted: true }, { token: "made-up" }, new Redactor());
  const write = (method, fence) => behind(fence, () => client.request(`${method} /thing`));
  const ends = await Promise.allSettled([write("POST", kept), write("PUT", lost), write("PATCH", kept)]);
  expect(ends.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(site.heard).toEqual(["POST", "PATCH"]);
});

test("a program does not start without the right, and is ended with all that it started when that goes", async () => {
  using folder = scratch();
  const run = (script, fence) => runProgram({ argv: ["sh", "-c", script], cwd: folder.path, env: process.env, fence });
  const has = (name) => existsSync(join(folder.path, name));
  await expect(run("touch early", fenceFor(0))).rejects.toThrow("lease");
  const fence = fenceFor(Infinity);
  const running = run(`sh -c 'trap "touch ended; exit" TERM; touch began; while :; do sleep 0.05; done' & wait`, fence);
  await until(() => has("began"));
  fence.end();
  expect((await running).status).toBe(null);
  await until(() => has("ended"));
  expect(has("early")).toBe(false);
});

test("a deploy command does not start after the time that its lease allowed", () => {
  using folder = scratch();
  mkdirSync(join(folder.path, "tree"));
  const ran = (notAfter) => {
    spawnSync(process.execPath, [
      packageFile("assets/deploy/once.mjs"),
      folder.path,
      "touch ran",
      "60000",
      String(notAfter),
    ]);
    return existsSync(join(folder.path, "tree/ran"));
  };
  expect([ran(Date.now() - 1), ran(Date.now() + 600_000)]).toEqual([false, true]);
});
