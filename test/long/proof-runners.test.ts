import { expect, test } from "vitest";
import { named, project, reportsAndSelects } from "../proof/reported.js";
import { PROJECTS } from "../support/runners.js";

for (const runner of ["maven", "gradle"]) reportsAndSelects(runner, runner);
for (const runner of ["vitest", "jest", "mocha"]) {
  reportsAndSelects(`an older ${runner}`, runner, ["older-runners"]);
  reportsAndSelects(`${runner} on Node 24`, runner, ["node24"]);
}
reportsAndSelects("pytest with xdist", "pytest", [], `${PROJECTS.pytest.check} -n 2`);
reportsAndSelects("mocha in parallel", "mocha", [], "mocha --parallel --jobs 2");
reportsAndSelects("jest with workers", "jest", [], "jest --maxWorkers 2");
reportsAndSelects("go with -json", "go", [], "go test -json ./...");
reportsAndSelects("cargo with --quiet", "cargo", [], "cargo test -q --offline");
reportsAndSelects("cargo with --show-output", "cargo", [], "cargo test --offline -- --show-output --test-threads 1");

const inPackage = (name, files) => Object.entries(files).map(([path, text]) => [`packages/${name}/${path}`, text]);
const manifest = (name, test) => JSON.stringify({ name, version: "1.0.0", scripts: { test } });
const MONOREPO = {
  ...Object.fromEntries([
    ...inPackage("web", { ...PROJECTS.mocha.files, "package.json": manifest("web", "mocha") }),
    ...inPackage("api", { ...PROJECTS.pytest.files, "package.json": manifest("api", PROJECTS.pytest.check) }),
  ]),
  "package.json": JSON.stringify({ name: "root", packageManager: "npm@10.0.0", workspaces: ["packages/*"] }),
  "pnpm-workspace.yaml": "packages: [packages/*]\nmanagePackageManagerVersions: false\npackageManagerStrict: false\n",
  "turbo.json": JSON.stringify({ tasks: { test: {} } }),
  "nx.json": JSON.stringify({ targetDefaults: { test: { cache: true } } }),
  ".gitignore": "node_modules\n.turbo\n.nx\n__pycache__\n.pytest_cache\n",
};
const INSTALL = `git init -q; npm install --offline --no-audit; ln -s "$(dirname "$(command -v nx)")/../nx" node_modules/nx`;

test.each([
  ["Turbo", "TURBO_TELEMETRY_DISABLED=1 turbo run test --no-daemon --no-update-notifier", /FULL TURBO/],
  ["Nx", "NX_DAEMON=false nx run-many -t test", /from the cache/],
  ["pnpm", "pnpm -r test", /Done/],
])("%s's cache and environment lose no package's report", async (_name, run, replayed) => {
  using sample = project(MONOREPO, ["monorepo", "pnpm"]);
  await sample.plain(`${INSTALL}; ${run}`);
  const again = await sample.plain(run);
  expect(again.stdout, again.stderr).toMatch(replayed);
  const { report } = await sample.reported(run);
  expect(named(report, "passed")).toHaveLength(6);
  expect(report.tests.map((each) => each.file)).toContain("packages/api/tests/test_calc.py");
});

test.each([
  ["go", /\(cached\)/],
  ["gradle", /test UP-TO-DATE/],
])("%s runs tests that it holds to be up to date", async (runner, replayed) => {
  const { files, check } = PROJECTS[runner];
  using sample = project(files);
  await sample.plain(check);
  expect((await sample.plain(check)).stdout).toMatch(replayed);
  expect(named((await sample.reported(check)).report, "passed")).toHaveLength(3);
});

test("a doctest keeps its identity when its line moves", async () => {
  const { files, check } = PROJECTS.cargo;
  const documented = `/// \`\`\`\n/// assert_eq!(sample::add(1, 1), 2);\n/// \`\`\`\n${files["src/lib.rs"]}`;
  for (const source of [documented, `\n\n${documented}`]) {
    using sample = project({ ...files, "src/lib.rs": source });
    expect(named((await sample.reported(check)).report, "passed")).toContain("src/lib.rs - greet");
  }
});

test.each([
  ["TypeScript in one process", "node --test --test-isolation=none"],
  ["a module that is run directly", "node a.test.ts"],
])("node:test on Node 24 reports %s", async (_name, run) => {
  const source = 'import { test } from "node:test";\ntest("outer" as string, (t) => t.test("inner", () => {}));';
  using sample = project({ "package.json": '{ "type": "module" }', "a.test.ts": source }, ["node24"]);
  const { report } = await sample.reported(run);
  expect(report).toMatchObject({
    gaps: [],
    tests: [{ file: "a.test.ts", path: ["outer", "inner"] }, { path: ["outer"] }],
  });
});
