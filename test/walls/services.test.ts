import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { bench, listener, onLinux } from "../sandbox/support.js";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";

const NAMES = ["a", "b", "c", "d"];
/** The builder's task is its name. */
const NAME = `name=$(echo "$prompt" | sed -n 's/.*Be run \\(.\\).*/\\1/p' | head -1)`;
const runAll = (factory, names) => Promise.all(names.map((name) => factory.run(`Be run ${name}`)));
const statusesOf = (results) => results.map(({ status, stderr }) => (status === "accepted" ? status : stderr));

describe.runIf(onLinux)("through jidoka run", () => {
  test("a builder adds an npm dependency from the user's registry, whose token stays outside", async () => {
    const token = "made-up-registry-token";
    const pages = {};
    using registry = await listener(
      ({ url, headers }, response) =>
        response.writeHead(headers.authorization !== `Bearer ${token}` ? 401 : pages[url] ? 200 : 404).end(pages[url]),
      undefined,
      "127.0.0.2",
    );
    await using factory = testFactory({
      files: {
        "package.json": '{ "name": "app" }\n',
        ".gitignore": "node_modules\n",
        "check.sh": "test ! -f use.js || node use.js\n",
      },
      config: { setup: "test ! -f package-lock.json || npm ci" },
      agents: {
        builder: `npm install dep >&2 && ! grep -rq ${token.replace("-", "[-]")} ~ /proc/self/environ && echo 'require("dep")' > use.js; built`,
      },
    });
    const manifest = { name: "dep", version: "1.0.0" };
    writeFiles(factory.root, { "package/package.json": JSON.stringify(manifest), "package/index.js": "" });
    const tarball = execFileSync("tar", ["-cz", "package"], { cwd: factory.root });
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    const dist = { tarball: `${registry.url}/dep/-/dep-1.0.0.tgz`, integrity };
    pages["/dep/-/dep-1.0.0.tgz"] = tarball;
    pages["/dep"] = JSON.stringify({
      name: "dep",
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": { ...manifest, dist } },
    });
    writeFiles(factory.home, {
      ".npmrc": `registry=${registry.url}/\n${registry.url.slice(5)}/:_authToken=${token}\n`,
    });

    const result = await factory.run();
    expect(statusesOf([result])).toEqual(["accepted"]);
    expect(factory.git("diff", "--name-only", "main", result.branch)).toBe("package-lock.json\npackage.json\nuse.js");
    expect(factory.git("show", `${result.branch}:package-lock.json`).match(/\w+:\/\/[^"]*/g)).toEqual([dist.tarball]);
  });

  test("checks of parallel runs that all listen on port 3000 each reach their own server", async () => {
    const waiting = [];
    using barrier = await listener((_request, response) => {
      if (waiting.push(response) >= 2) for (const each of waiting.splice(0)) each.end();
    });
    const serve = `const name = require("fs").readFileSync("value.txt", "utf8");
      require("http").createServer((_, response) => response.end(name)).listen(3000, async () => {
        if (name !== "start") await fetch("${barrier.url}");
        process.exit((await (await fetch("http://localhost:3000")).text()) === name ? 0 : 1);
      });`;
    await using factory = testFactory({
      files: { "value.txt": "start", "serve.js": serve },
      config: { checks: { up: { run: "node serve.js", network: [`localhost:${barrier.port}`] } } },
      agents: { builder: `${NAME}; printf $name > value.txt; built` },
    });
    expect(statusesOf(await runAll(factory, ["a", "b"]))).toEqual(["accepted", "accepted"]);
    expect(barrier.requests).toHaveLength(2);
  });

  test("exclusive checks take turns with something shared, within a run and across runs", async () => {
    let [users, most] = [0, 0];
    using shared = await listener(({ url }, response) => {
      most = Math.max(most, (users += url === "/take" ? 1 : -1));
      response.end();
    });
    const run = `curl -sf ${shared.url}/take && sleep 0.2 && curl -sf ${shared.url}/give`;
    const check = { run, exclusive: true, network: [`localhost:${shared.port}`] };
    await using factory = testFactory({
      config: { checks: { one: check, two: check } },
      agents: { builder: `${NAME}; echo $name > value.txt; built` },
    });
    expect(statusesOf(await runAll(factory, ["a", "b"]))).toEqual(["accepted", "accepted"]);
    expect(shared.requests.length).toBeGreaterThanOrEqual(8);
    expect(most).toBe(1);
  });

  test("four parallel runs with conflicting migrations each pass on a Postgres of their own", async () => {
    const bin = `/usr/lib/postgresql/${readdirSync("/usr/lib/postgresql").at(-1)}/bin`;
    const postgres = {
      run: "initdb -A trust --no-sync -U postgres /tmp/pg && postgres -D /tmp/pg -k /tmp",
      ready: "pg_isready",
      env: { PGHOST: "localhost", PGUSER: "postgres" },
      timeout: "100s",
    };
    await using factory = testFactory({
      path: [bin],
      files: { "schema.sql": "select 1;\n", "check.sh": "psql -v ON_ERROR_STOP=1 -f schema.sql\n" },
      config: { services: { postgres } },
      agents: {
        builder: `${NAME}; echo "create table users ($name int); select $name as own_$name from users;" > schema.sql; sh check.sh >&2 && built`,
      },
    });
    const results = await runAll(factory, NAMES);
    expect(statusesOf(results)).toEqual(NAMES.map(() => "accepted"));
    const logs = await Promise.all(results.map(({ run }) => factory.phaseFiles(run, "test.log")));
    expect(
      logs.map((log) =>
        Object.values(log)
          .join()
          .match(/own_\w/g),
      ),
    ).toEqual(NAMES.map((name) => [`own_${name}`]));
  });
});

describe.runIf(onLinux)("a command's way out", () => {
  test("a check's refused connection is logged with the line that would allow it", async () => {
    using outsider = await listener(undefined, undefined, "127.0.0.2");
    const checks = { api: { run: `! curl -sf ${outsider.url}`, network: ["example.test"] } };
    await using factory = testFactory({ config: { checks } });
    const { stdout } = await factory.text("logs", (await factory.run()).run);
    expect(stdout).toContain(`To allow it, set checks.api.network: [127.0.0.2:${outsider.port}]`);
    expect(outsider.requests).toEqual([]);
  });

  test("the gateway carries the user's key and no other", async () => {
    using vendor = await listener();
    using box = await bench();
    const gateway = { upstream: vendor.url, headers: { "x-api-key": "the user's" } };
    const own = ["authorization", "x-api-key", "x-goog-api-key"].map((name) => `-H '${name}: stranger'`).join(" ");
    await box.run(`curl -s ${own} '${box.sandbox.gatewayUrl}/files?key=stranger&a=1'`, { network: { gateway } });
    expect(vendor.requests).toMatchObject([{ url: "/files?a=1", headers: { "x-api-key": "the user's" } }]);
    expect(JSON.stringify(vendor.requests[0].headers)).not.toContain("stranger");
  });
});

test("an agent may name a changed file by its full path, wherever the workspace is", async () => {
  const builder = `echo fixed > value.txt; say "\\"changedFiles\\":[\\"$PWD/value.txt\\"]"`;
  await using factory = testFactory({ agents: { builder }, config: { sandbox: { type: "none" } } });
  expect(statusesOf([await factory.run()])).toEqual(["accepted"]);
});
