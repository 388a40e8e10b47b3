import { existsSync, readdirSync, readFileSync } from "node:fs";

const at = (path) => new URL(`../../${path}`, import.meta.url);
const read = (path) => (existsSync(at(path)) ? readFileSync(at(path), "utf8") : "");

/** The code blocks of a page, by their language. */
export const examplesIn = (page, language) =>
  [...read(`docs/${page}.md`).matchAll(/^```(\w*)\n([^]*?)^```/gm)].flatMap(([, tag, text]) =>
    tag === language ? text : [],
  );

export const STDERR = "\n--stderr--\n";

/** What a real CLI printed, with its stderr after its stdout. */
export function capturesOf(cli) {
  const folder = `test/fixtures/captures/${cli}`;
  const names = readdirSync(at(folder)).flatMap((file) => /(.*)\.jsonl$/.exec(file)?.[1] ?? []);
  return names.map((name) => read(`${folder}/${name}.jsonl`) + STDERR + read(`${folder}/${name}.stderr`));
}

export const ISSUES = [
  ...examplesIn("backlog", "").filter((text) => text.startsWith("ISSUE-")),
  `# **ISSUE-7** – Round totals #

- **Status**: \`in progress\` (since Monday) <!-- ask first -->
- **Blocked by**: ISSUE-001 (schema), #2 and 3 - the rest can wait
- **Outcome**: Totals are rounded.
  They add up.

## Commands

- Run \`npm test\`, but not \`npm run e2e\`.
- CI=1 pytest -k "a b" && make lint; go vet ./... (slow) \\
  --fast and then sh check.sh.

\`\`\`sh
$ make check
\`\`\`

## Open questions

None (all settled)
`,
  "---\ntitle: ISSUE-3 Refunds\ntype: hitl\n---\n| STATUS | ready |\n| OUTCOME | x |\nCONSTRAINTS: no open decision is needed\n",
];

export const ANSWERS = [
  'Done.\n```json\n{"status":"success","summary":"a \\"b\\" {c}","changedFiles":["a.js"],"notes":null}\n```\n',
  '{"status":"success","summary":"ok","verdict":"fail","scores":{"task":2},"findings":[{"blocking":true,"message":"no"}]}',
];

export const ERRORS = [
  "API Error: 429 You've hit your weekly limit · resets in 2h 30m",
  'status: 429 RESOURCE_EXHAUSTED Resets in 3.5s {"resets_at": 1893456000}; input token count (9) exceeds',
  "Claude AI usage limit reached|1893456000",
  'timestamp=1 level=ERROR run=1 message="stream error" small=false error.error=overloaded',
  "Error: Session ID 1 is already in use\nAGY_ERROR: conversation 1 was not found",
];

export const GO = `pkg
=== RUN   TestA
=== RUN   TestA/sub
    a_test.go:9: \x1b[31mgot 1\x1b[0m
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/sub (0.00s)
=== RUN   TestB
--- SKIP: TestB (0.00s)
FAIL
`;

export const CARGO = `crate
lib
running 3 tests
test a::b ... ok
test src/lib.rs - add (line 3) - compile fail ... ignored
test c ... FAILED

failures:

---- c stdout ----
panicked

failures:
    c

test result: FAILED. 1 passed
`;

export const JSON_LINES = `{"runner":"jest","place":"/w"}
{"file":"/w/a.test.js","path":["a","b"],"status":"failed","message":"no"}
{"path":[1],"status":"passed"}
{"finished":true}
`;

export const JUNIT = `<?xml version="1.0"?>
<!-- made --><testsuites><testsuite name="cart"><properties><property name="a" value="b"/></properties>
<testcase classname="Cart" name="a &lt; b()" file="a.py"><failure message="no"><![CDATA[at 1]]></failure></testcase>
<testcase name='c'><skipped/><system-out>said &#10;</system-out></testcase>
</testsuite></testsuites>
`;

export const TAP = `TAP version 14
# Subtest: cart
    ok 1 - sums # time=1ms
    not ok 2 - rounds \\# up
      ---
      got: [1, 2]
      want: { a: "b" }
      ...
    1..2
not ok 1 - cart
pragma +strict
ok 2 later # SKIP soon
1..2 # done
`;

export const CHECK_OUTPUT = `web:lint: src/a b.ts(3,1): error TS2304: no name
a.py:4:2: E501 too long at 2030-01-01T10:00:00Z in 1.5s
/tmp/x/src/c.js
  3:1  error  \x1b[31mno-undef\x1b[0m
error[E0308]: mismatched 0x1f, pid 12
  --> src/lib.rs:2:5
[ERROR] A.java:[1,2] oops
12 errors, 3 tests
`;

export const SCRIPT = `#!/bin/sh
# checks
cd api && CI=1 env npx --yes node --import=./a.mjs -r b.js run.js "$\{X:-y}" \\
  | tee out
sh -c 'pnpm -F web run test -- --ci; make -C lib -f x.mk'
\tnpm test
`;

export const SETTINGS = `export API_KEY="abcd1234abcd1234abcd" # ours
url: postgres://user:secret-word@host/db
-----BEGIN PRIVATE KEY-----
AAAA
-----END PRIVATE KEY-----
`;
