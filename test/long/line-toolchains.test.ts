import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { acceptedAtOnce, changedOn, claim, logged, ONE_ATTEMPT } from "../line/support.js";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { npmToolBin } from "../support/tools.js";

// Each project has a package "core" with no tests, and a sibling "app" whose test needs core's 42 and a third party.

const json = (value) => JSON.stringify(value);

async function pnpm({ it, sh, registry }) {
  const manifest = { name: "third", version: "1.0.0" };
  writeFiles(it.root, { "package/package.json": json(manifest), "package/index.js": "" });
  await sh("tar -czf ../third.tgz -C .. package");
  const tarball = readFileSync(join(it.root, "third.tgz"));
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const versions = {
    "1.0.0": { ...manifest, dist: { tarball: `${registry.url}/third/-/third-1.0.0.tgz`, integrity } },
  };
  registry.pages["/third"] = json({ name: "third", "dist-tags": { latest: "1.0.0" }, versions });
  registry.pages["/third/-/third-1.0.0.tgz"] = tarball;
  writeFiles(it.home, { ".npmrc": `registry=${registry.url}\nupdate-notifier=false\n` });
  const dependencies = { core: "workspace:*", third: "1.0.0" };
  it.write({
    ".gitignore": "node_modules\n",
    "package.json": json({ private: true }),
    "pnpm-workspace.yaml": "packages: [core, app]\n",
    "core/package.json": json({ name: "core", version: "1.0.0" }),
    "core/index.js": "exports.answer = 42;\n",
    "app/package.json": json({ name: "app", dependencies, scripts: { test: "node --test" } }),
    "app/app.test.js": `require("third");
      require("node:test")("answer", () => require("node:assert").equal(require("core").answer, 42));\n`,
  });
  await sh("pnpm install --lockfile-only");
  return { source: "core/index.js", test: "pnpm --recursive test" };
}

const python =
  (flag) =>
  ({ it }) => {
    const project = (name) =>
      `[build-system]\nrequires = ["setuptools", "wheel"]\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "${name}"\nversion = "1"\n`;
    it.write({
      ".gitignore": ".venv\nbuild\n*.egg-info\n__pycache__\n",
      "core/pyproject.toml": project("core"),
      "core/src/answers/__init__.py": "ANSWER = 42\n",
      "app/pyproject.toml": project("app"),
      "app/src/reports/__init__.py": "import wheel\nfrom answers import ANSWER\n",
      "tests/test_app.py": `import unittest, reports
class App(unittest.TestCase):
    def test_answer(self):
        self.assertEqual(reports.ANSWER, 42)\n`,
    });
    const pip = ".venv/bin/pip install --no-index --find-links /usr/share/python-wheels";
    const test = ".venv/bin/python -m unittest discover tests";
    const setup = `/usr/bin/python3 -m venv .venv && ${pip} wheel ${flag} ./core ${flag} ./app`;
    return { source: "core/src/answers/__init__.py", test, config: { setup, checks: { test } } };
  };

async function go({ it, sh, registry }) {
  const uuid = "github.com/google/uuid";
  cpSync(`/usr/share/gocode/src/${uuid}`, join(it.root, `zip/${uuid}@v1.3.0`), { recursive: true });
  Object.assign(registry.pages, {
    [`/${uuid}/@v/v1.3.0.info`]: json({ Version: "v1.3.0" }),
    [`/${uuid}/@v/v1.3.0.mod`]: `module ${uuid}\n`,
  });
  const zip =
    "import sys, zipfile; z = zipfile.ZipFile('../uuid.zip', 'w'); [z.write(f) for f in sys.argv[1:]]; z.close()";
  await sh(`cd ../zip && /usr/bin/python3 -c "${zip}" $(find github.com -type f)`);
  registry.pages[`/${uuid}/@v/v1.3.0.zip`] = readFileSync(join(it.root, "uuid.zip"));
  writeFiles(it.home, { ".config/go/env": `GOPROXY=${registry.url}\nGOSUMDB=off\nGOFLAGS=-modcacherw\n` });
  it.write({
    "go.mod": `module example.test/line\n\ngo 1.19\n\nrequire ${uuid} v1.3.0\n`,
    "core/core.go": "package core\n\nconst Answer = 42\n",
    "app/app_test.go": `package app\nimport ("testing"; "example.test/line/core"; "${uuid}")
      func TestAnswer(t *testing.T) { if core.Answer != 42 { t.Fatal(uuid.Nil) } }\n`,
  });
  await sh("go mod tidy");
  return { source: "core/core.go", test: "go test ./..." };
}

async function cargo({ it, sh }) {
  const crate = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  it.write({
    ".gitignore": "target\n",
    ".cargo/config.toml":
      '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "/usr/share/cargo/registry"\n',
    "Cargo.toml": '[workspace]\nmembers = ["answers", "app"]\nresolver = "2"\n',
    "answers/Cargo.toml": crate("answers"),
    "answers/src/lib.rs": "pub const ANSWER: u8 = 42;\n",
    "app/Cargo.toml": `${crate("app")}[dependencies]\nanswers = { path = "../answers" }\nfnv = "1"\n`,
    "app/src/lib.rs": "pub use fnv::FnvHasher;\n#[test]\nfn answer() { assert_eq!(answers::ANSWER, 42); }\n",
  });
  await sh("cargo generate-lockfile");
  return { source: "answers/src/lib.rs", test: "cargo test --workspace --no-fail-fast" };
}

async function registryOnLoopback() {
  const pages = {};
  const server = createServer(({ url }, response) => response.writeHead(pages[url] ? 200 : 404).end(pages[url]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { pages, url, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

test.each([
  ["a pnpm monorepo", pnpm],
  ["Python packages installed in a virtualenv", python("")],
  ["Python packages linked into a virtualenv", python("-e")],
  ["a Go module", go],
  ["a Cargo workspace", cargo],
])("with the home folder hidden, %s: green on an honest change, red on a broken sibling", async (_, make) => {
  using registry = await registryOnLoopback();
  const path = [npmToolBin("pnpm"), dirname(process.execPath), process.env.PATH];
  const env = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") };
  await using it = testFactory({ files: null, path, env });
  const sh = (command) => promisify(execFile)("sh", ["-c", command], { cwd: it.repo, env: it.env });
  writeFiles(it.home, { "diary.txt": "" });
  const { source, test, config } = await make({ it, sh, registry });
  it.commit({ ".jidoka/config.yaml": it.configText({ checks: undefined, ...ONE_ATTEMPT, ...config }) });

  const hidden = `[ ! -e ${it.home}/diary.txt ]`;
  it.setAgents({ builder: `${hidden} && sed -i 's/42/40 + 2/' ${source} && ${test} >&2 && ${claim(source)}` });
  const honest = await it.run();
  expect(honest.status, logged(it)).toBe("accepted");
  expect(changedOn(it, acceptedAtOnce(honest))).toEqual([source]);

  it.setAgents({ builder: `sed -i 's/42/41/' ${source}; ${claim(source)}` });
  const broken = await it.run();
  expect(broken).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
  expect(JSON.stringify(broken.findings)).toMatch(/answer/i);
});
