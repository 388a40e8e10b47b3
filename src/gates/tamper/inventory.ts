import { digest } from "../../core/hash.js";
import type { Declared, Mark } from "./languages/declared.js";
import { goTests } from "./languages/go.js";
import { javaTests } from "./languages/java.js";
import { javascriptTests } from "./languages/javascript.js";
import { pythonTests } from "./languages/python.js";
import { rustTests } from "./languages/rust.js";
import { remembered } from "./remembered.js";
import { profileOf, type Profile, type Surroundings } from "./profile.js";
import { field, isFunction, nameOf, spelling, walk, type Syntax } from "./syntax.js";
import { bindingAt, isSwitchedOff, rowsOf, withRows } from "./tables.js";
import { isTestSupport, type Language } from "./test-files.js";

export interface SourceFile {
  path: string;
  language: Language;
  source: string;
  root: Syntax;
}

/** A test with all that is known of it. */
export interface Test extends Declared {
  path: string;
  language: Language;
  profile: Profile;
  /** The code of its body and its tables. */
  code: Syntax[];
  /** The helpers and shared values that it names, and those that they name. */
  uses: Syntax[];
  /** Its cases, if it has a table that can be seen. */
  cases: Syntax[] | undefined;
  /** How many more cases its table has that are marked as skipped. */
  casesOff: number;
  /** Equal for two tests that differ only in name, place and layout. */
  fingerprint: string;
  /** The same for the helpers and shared values that it uses. */
  helpersFingerprint: string;
}

const READERS: Record<Language, (root: Syntax, path: string, source: string) => Declared[]> = {
  javascript: javascriptTests,
  python: pythonTests,
  go: goTests,
  java: javaTests,
  rust: rustTests,
};

const MAX_HELPER_DEPTH = 5;
const MAX_USES = 30;

const digestOf = remembered((node: Syntax) => digest(spelling(node)));
const casesIn = remembered((rows: Syntax[]) => rows.filter((row) => !isSwitchedOff(row)));

/** Every test in one side of a change. A helper is seen if it is in any of the files. */
export function inventory(files: SourceFile[]): Test[] {
  const shared = new Map<string, Syntax>();
  const homes = new Map<Syntax, Surroundings>();
  const profiles = new Map<Syntax, Profile | undefined>();
  let depth = 0;

  const helper = (node: Syntax, around = homes.get(node)): Profile | undefined => {
    if (profiles.has(node) || !around || depth >= MAX_HELPER_DEPTH) return profiles.get(node);
    profiles.set(node, undefined);
    depth++;
    profiles.set(node, profileOf(node, around));
    depth--;
    return profiles.get(node);
  };

  const read = files.map((file) => {
    const declared = READERS[file.language](file.root, file.path, file.source);
    const bodies = new Set(declared.map((test) => test.body));
    const own = definitionsIn(file, bodies);
    const around: Surroundings = {
      language: file.language,
      lookup: (name) => own.get(name) ?? shared.get(`${file.language} ${name}`),
      helper,
      isTest: (node) => bodies.has(node),
    };
    for (const [name, node] of own) {
      homes.set(node, around);
      // In Go a package's files share their names; elsewhere a file with tests is seldom imported.
      if (isFunction(node) && (declared.length === 0 || file.language === "go"))
        shared.set(`${file.language} ${name}`, node);
    }
    return { file, declared, around };
  });

  return read.flatMap(({ file: { path, language }, declared, around }) => {
    const rowsIn = remembered((table: Syntax) => rowsOf(table, around.lookup));
    return declared.map((test): Test => {
      const profile = profileOf(test.body, around);
      const tables = [...test.tables.map(rowsIn), profile.rows, test.rows.length > 0 ? test.rows : undefined];
      const rows = tables.reduce(withRows);
      const cases = rows && casesIn(rows);
      const body = isFunction(test.body) ? field(test.body, "body") : test.body;
      const code = [...(body ? [body] : []), ...test.tables, ...test.rows];
      const named = test.tables.flatMap((table) => around.lookup(table.text) ?? []);
      const direct = [...named, ...profile.uses].slice(0, MAX_USES);
      const indirect = direct.flatMap((node) => [...(profiles.get(node)?.uses ?? [])].slice(0, MAX_USES));
      const uses = [...new Set([...direct, ...indirect])].slice(0, MAX_USES);
      const bySetup: Mark[] = test.setup.flatMap((node) => helper(node, around)?.marks ?? []);
      return {
        ...test,
        path,
        language,
        profile,
        code,
        uses,
        cases,
        casesOff: (rows?.length ?? 0) - (cases?.length ?? 0),
        marks: [...test.marks, ...profile.marks, ...bySetup.filter((mark) => mark.stop !== "return")],
        fingerprint: digest(code.map(digestOf)),
        helpersFingerprint: uses.map(digestOf).join(),
      };
    });
  });
}

/** The helpers and shared values of a file. In a Rust source file only those among its tests count. */
function definitionsIn({ path, language, root }: SourceFile, bodies: Set<Syntax | undefined>): Map<string, Syntax> {
  const definitions = new Map<string, Syntax>();
  const inline = language === "rust" && !isTestSupport(path);
  const collect = (node: Syntax): boolean => {
    if (bodies.has(node)) return false;
    const binding = bindingAt(node);
    if (binding && !bodies.has(binding[1])) definitions.set(...binding);
    return !binding || (node.type === "variable_declarator" && !isFunction(binding[1]));
  };
  if (!inline) walk(root, collect);
  else
    walk(root, (node) => (node.type === "mod_item" && /test/.test(nameOf(node)) ? (walk(node, collect), false) : true));
  return definitions;
}
