import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { bench, certificate, listener } from "../sandbox/support.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { npmToolBin } from "../support/tools.js";

// The company's registry is this test's own listener.
vi.mock("node:dns/promises", () => ({
  async lookup(host) {
    if (host !== "registry.example.test") throw new Error(`no such host: ${host}`);
    return [{ address: "127.0.0.1", family: 4 }];
  },
}));

const tls = certificate();
const hash = (algorithm, bytes, encoding = "hex") => createHash(algorithm).update(bytes).digest(encoding);
const BASIC = `Basic ${btoa("me:planted")}`;

function archive(kind, files) {
  using folder = scratch();
  writeFiles(join(folder.path, "in"), files);
  const zip = `python3 -c 'import sys, zipfile; z = zipfile.ZipFile("../out", "w"); [z.write(f) for f in sys.argv[1:]]; z.close()'`;
  execSync(`${kind === "zip" ? zip : "tar -czf ../out"} ${Object.keys(files).join(" ")}`, {
    cwd: join(folder.path, "in"),
  });
  return readFileSync(join(folder.path, "out"));
}

/** A registry that serves `pages(url)` only to `authorization`, and a user whose settings are `settings(url)`. */
async function company({ authorization, pages, settings, project }) {
  let served = {};
  const registry = await listener((request, response) => {
    const page = served[request.url];
    if (request.headers.authorization !== authorization) response.writeHead(401).end();
    else
      response
        .writeHead(page === undefined ? 404 : 200, {
          "content-type": request.url.endsWith("/") ? "text/html" : "application/octet-stream",
        })
        .end(page);
  }, tls);
  const url = `https://registry.example.test:${registry.port}`;
  served = pages(url);
  const managers = Object.entries({ RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv" }).map(([name, usual]) => [
    name,
    process.env[name] ?? join(homedir(), usual),
  ]);
  const box = await bench({
    files: { "ca.pem": tls.cert, ...settings(url) },
    env: (user) => ({
      ...Object.fromEntries(managers),
      NODE_EXTRA_CA_CERTS: `${user}/ca.pem`,
      PATH: `${npmToolBin("pnpm")}:${process.env.PATH}`,
    }),
  });
  writeFiles(box.places.workspace, project);
  return {
    ...box,
    url,
    registry,
    online: (script) => box.run(script, { network: { registries: true } }),
    read: (path) => readFileSync(join(box.places.workspace, path), "utf8"),
    [Symbol.dispose]() {
      registry[Symbol.dispose]();
      execSync("chmod -R u+w .", { cwd: box.root });
      box[Symbol.dispose]();
    },
  };
}

const succeeds = ({ code, out, err }) => expect(code, out + err).toBe(0);

function npmCompany() {
  const manifest = { name: "dep", version: "1.0.0" };
  const tarball = archive("tar", { "package/package.json": JSON.stringify(manifest), "package/index.js": "" });
  const dist = (url) => ({
    tarball: `${url}/dep/-/dep-1.0.0.tgz`,
    integrity: `sha512-${hash("sha512", tarball, "base64")}`,
  });
  return company({
    authorization: "Bearer planted",
    pages: (url) => ({
      "/dep": JSON.stringify({
        name: "dep",
        "dist-tags": { latest: "1.0.0" },
        versions: { "1.0.0": { ...manifest, dist: dist(url) } },
      }),
      "/dep/-/dep-1.0.0.tgz": tarball,
    }),
    settings: (url) => ({ ".npmrc": `registry=${url}\n${url.slice("https:".length)}/:_authToken=planted` }),
    project: { "package.json": '{ "name": "app", "version": "1.0.0" }' },
  });
}

test("npm adds a dependency, locks its real address, installs from that lockfile, and cannot publish", async () => {
  using corp = await npmCompany();
  succeeds(await corp.online("npm install dep && rm -r node_modules ~/.npm && npm ci && node -r dep -e 0"));
  expect(corp.read("package-lock.json")).toContain(`"resolved": "${corp.url}/dep/-/dep-1.0.0.tgz"`);
  expect(corp.refusals).toEqual([]);
  expect((await corp.online(`npm publish --${corp.url.slice("https:".length)}/:_authToken=own`)).err).toContain("403");
  expect(new Set(corp.registry.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
});

test("pnpm adds a dependency", async () => {
  using corp = await npmCompany();
  succeeds(await corp.online("pnpm add dep && node -r dep -e 0"));
  expect(corp.read("pnpm-lock.yaml")).not.toContain("127.0.0.1");
});

test("pip installs into a virtualenv", async () => {
  const wheel = archive("zip", {
    "dep.py": "",
    "dep-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
    "dep-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "dep-1.0.dist-info/RECORD": "",
  });
  const file = "/files/dep-1.0-py3-none-any.whl";
  using corp = await company({
    authorization: BASIC,
    pages: () => ({ "/simple/dep/": `<!DOCTYPE html><a href="${file}">dep</a>`, [file]: wheel }),
    settings: (url) => ({
      ".config/pip/pip.conf": `[global]\nindex-url = ${url.replace("//", "//me:planted@")}/simple`,
    }),
    project: {},
  });
  succeeds(await corp.online("python3 -m venv .venv && .venv/bin/pip install dep && .venv/bin/python -c 'import dep'"));
});

test("Cargo fetches from a private mirror, locks crates.io's address, and then works with no network", async () => {
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\n`;
  const crate = archive("tar", { "dep-1.0.0/Cargo.toml": manifest("dep"), "dep-1.0.0/src/lib.rs": "" });
  using corp = await company({
    authorization: "planted",
    pages: (url) => ({
      "/index/config.json": JSON.stringify({ dl: `${url}/crates`, "auth-required": true }),
      "/index/3/d/dep": JSON.stringify({
        name: "dep",
        vers: "1.0.0",
        deps: [],
        features: {},
        cksum: hash("sha256", crate),
      }),
      "/crates/dep/1.0.0/download": crate,
    }),
    settings: (url) => ({
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "corp"\n[registries.corp]\nindex = "sparse+${url}/index/"`,
      ".cargo/credentials.toml": '[registries.corp]\ntoken = "planted"',
    }),
    project: { "Cargo.toml": `${manifest("app")}[dependencies]\ndep = "1"`, "src/lib.rs": "" },
  });
  succeeds(await corp.online("cargo fetch"));
  succeeds(await corp.run("cargo check"));
  expect(corp.read("Cargo.lock")).toContain("crates.io-index");
});

test("Go downloads a module", async () => {
  const module = "module example.test/dep\n";
  const zip = archive("zip", {
    "example.test/dep@v1.0.0/go.mod": module,
    "example.test/dep@v1.0.0/dep.go": "package dep",
  });
  const at = "/example.test/dep/@v/v1.0.0";
  using corp = await company({
    authorization: BASIC,
    pages: () => ({ [`${at}.info`]: '{"Version":"v1.0.0"}', [`${at}.mod`]: module, [`${at}.zip`]: zip }),
    settings: (url) => ({ ".config/go/env": `GOPROXY=${url.replace("//", "//me:planted@")}\nGOSUMDB=off\n` }),
    project: { "go.mod": "module app\ngo 1.19\nrequire example.test/dep v1.0.0\n" },
  });
  succeeds(await corp.online("go mod download example.test/dep"));
  expect(corp.read("go.sum")).toContain("example.test/dep v1.0.0 h1:");
});

test("Maven fetches a parent from a private mirror", async () => {
  const coordinates = "<groupId>corp</groupId><artifactId>parent</artifactId><version>1</version>";
  const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
  using corp = await company({
    authorization: BASIC,
    pages: () => ({ "/corp/parent/1/parent-1.pom": pom(coordinates) }),
    settings: (url) => ({
      ".m2/settings.xml": `<settings><servers><server><id>corp</id><username>me</username><password>planted</password></server></servers>
        <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors></settings>`,
    }),
    project: { "pom.xml": pom(`<parent>${coordinates}</parent><artifactId>app</artifactId>`) },
  });
  succeeds(await corp.online("mvn --batch-mode validate"));
  expect(existsSync(join(corp.places.home, ".m2/repository/corp/parent/1/parent-1.pom"))).toBe(true);
});
