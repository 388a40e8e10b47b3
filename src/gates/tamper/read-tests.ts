import { finding, type Finding } from "../../core/findings.js";
import { headline } from "../../core/text.js";
import { allFeatures, union } from "./features.js";
import { inventory, type Test } from "./inventory.js";
import { matchTests } from "./match.js";
import { readVersions, type ChangedFile, type Versions } from "./sources.js";
import { languageOf, mayHoldTests } from "./test-files.js";
import { judge, type Verdict } from "./verdict.js";

export interface TestRef {
  path: string;
  suites: string[];
  name: string;
  line: number;
  /** Table-driven, or named by a template: the runner reports it under other names. */
  dynamic: boolean;
}

export interface TestChange {
  before?: TestRef;
  after?: TestRef;
  kind: Verdict["kind"] | "added" | "deleted";
}

export interface TestReading {
  findings: Finding[];
  tests: TestChange[];
  unread: { path: string; reason: string }[];
}

/** Says what a change did to each test in the files that it touches. A rename is a delete and an add. */
export async function readTestChanges(files: ChangedFile[]): Promise<TestReading> {
  const reading: TestReading = { findings: [], tests: [], unread: [] };
  const versions: Versions[] = [];
  for (const file of files) {
    const language = languageOf(file.path);
    if (!language || !mayHoldTests(file.path)) continue;
    const read = await readVersions(file, language);
    versions.push(read);
    if (read.finding) reading.findings.push(read.finding);
    if (read.unread) reading.unread.push({ path: file.path, reason: read.unread });
  }

  const before = inventory(versions.flatMap((each) => each.before ?? []));
  const { pairs, merged, added } = matchTests(before, inventory(versions.flatMap((each) => each.after ?? [])));
  let inAdded: Set<string> | undefined;
  const elsewhere = (feature: string) => (inAdded ??= union(added.map(allFeatures))).has(feature);
  const occurrences = new Map<string, number>();

  for (const old of before) {
    const next = pairs.get(old) ?? merged.get(old);
    const { kind, fault } = next ? judge(old, next, merged.has(old), elsewhere) : deletionOf(old);
    reading.tests.push({ before: refTo(old), ...(next && { after: refTo(next) }), kind });
    const test = displayName(old);
    // Counted on the base, so that tests of one name keep their ids from attempt to attempt.
    const occurrence = (occurrences.get(old.path + test) ?? 0) + 1;
    occurrences.set(old.path + test, occurrence);
    if (!fault) continue;
    const draft = { gate: "tamper", test, message: `Test ${test} ${fault.words}`, blocking: fault.blocking };
    reading.findings.push({
      ...finding({ ...draft, path: old.path, key: `${test} ${occurrence} ${fault.blocking ? fault.words : kind}` }),
      path: (next ?? old).path,
      line: (next ?? old).at.line,
      ...(fault.at && { evidence: headline(fault.at.text, 200) }),
    });
  }
  for (const test of added) reading.tests.push({ after: refTo(test), kind: "added" });
  return reading;
}

/** A title with no body, such as `it.todo("…")`, never checked anything. */
const deletionOf = (test: Test): { kind: "deleted"; fault: Verdict["fault"] } => ({
  kind: "deleted",
  fault: test.body && { words: "was deleted", blocking: true },
});

const refTo = ({ path, suites, name, at, dynamic }: Test): TestRef => ({ path, suites, name, line: at.line, dynamic });

const SEPARATORS = { javascript: " > ", python: ".", go: "/", java: ".", rust: "::" };

const displayName = (test: Test): string => [...test.suites, test.name].join(SEPARATORS[test.language]);
