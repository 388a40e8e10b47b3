// Times single parts in one process, from their source: npm run bench:parts [-- -t NAME]
import { availableParallelism, loadavg } from "node:os";
import { expect, test } from "vitest";
import { compareRuns } from "../src/gates/proof/compare.js";
import { bench as openSandbox } from "../test/sandbox/support.js";
import { WRITERS } from "../test/tamper/generated.js";
import { alarms, readChange } from "../test/tamper/support.js";

const report = (text) => process.stdout.write(`${text}\n`);
report(`Node ${process.versions.node}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}`);

const many = (length, make) => Array.from({ length }, (_, at) => make(at));

/** Prints the median wall time. A first call loads the code, and is not counted. */
async function measure(name, samples, act) {
  await act();
  const times = [];
  while (times.length < samples) {
    const began = performance.now();
    await act();
    times.push(performance.now() - began);
  }
  report(`${name}: ${times.sort((a, b) => a - b)[samples >> 1].toFixed(1)} ms, the median of ${samples}`);
}

test.each([
  [1, 40],
  [1, 5000],
  [500, 10],
])("reading %i files of %i tests", async (files, each) => {
  const testOf = (n) => ({ name: `case${n}`, input: n, want: n + 100_000, skipped: false });
  const fileOf = (file, from) => WRITERS["a.test.ts"](many(each, (n) => testOf(file * each + n)).slice(from), "");
  const [before, after] = [0, 1].map((from) =>
    Object.fromEntries(many(files, (file) => [`${file}.test.ts`, fileOf(file, from)])),
  );
  await measure(`Reading ${files} × ${each} tests, one deleted from each file`, 5, async () =>
    expect(alarms(await readChange(before, after))).toHaveLength(files),
  );
});

test("comparing", async () => {
  const ranIn = (folder) =>
    many(50_000, (n) => ({ runner: "vitest", file: `${folder}/${n % 500}.js`, path: [`case ${n}`], status: "passed" }));
  const [base, moved] = [ranIn("old"), ranIn("new")];
  const placeOf = ({ file, path: [name] }) => ({ path: file, suites: [], name, line: 1, dynamic: false });
  const moves = base.map((each, n) => ({ kind: "moved", before: placeOf(each), after: placeOf(moved[n]) }));
  const losesOne = (candidate, changes) => () =>
    expect(compareRuns(base, candidate.slice(1), changes, () => false).lost).toHaveLength(1);
  await measure("Comparing 50,000 tests, one lost", 5, losesOne(base, []));
  await measure("Comparing 50,000 tests that all moved, one lost", 5, losesOne(moved, moves));
});

test("sandbox", async () => {
  using opened = await openSandbox();
  for (const [name, network] of [
    ["with no network", {}],
    ["with the proxy and registries", { hosts: ["example.test"], registries: true }],
  ])
    await measure(`Running true in the sandbox, ${name}`, 200, async () =>
      expect(await opened.run("", { argv: ["true"], network })).toMatchObject({ code: 0 }),
    );
});
