import { posix } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { TestResult } from "../reports/report.js";
import type { TestChange, TestRef } from "../tamper/read-tests.js";

/** Joins what the reader saw in the source to what the runners reported. */

const withoutExtension = (path: string): string => path.replace(/\.\w+$/, "");

function crateOf(file: string): { folder: string; modules: string[] } {
  const [, folder = ".", inner = file] =
    /^(?:(.*?)\/)?(?:src(?:\/bin)?|tests|benches|examples)\/(.*)$/.exec(file) ?? [];
  const modules = withoutExtension(inner).replace(/(^|\/)(lib|main|mod)$/, "");
  return { folder, modules: modules.split("/").filter(Boolean) };
}

/** The smallest place that both a source file and a runner's report can name: a file, a package or a class. */
export function unitOfFile(file: string): string {
  if (file.endsWith(".go")) return `go ${posix.dirname(file)}`;
  if (file.endsWith(".rs")) return `cargo ${crateOf(file).folder}`;
  return /\.(java|kt|groovy|scala)$/.test(file) ? `jvm ${withoutExtension(posix.basename(file))}` : file;
}

const classesOf = ({ path }: TestResult): string[] => (path[0]?.split(".").at(-1) ?? "").split("$");

export function unitOf(test: TestResult): string {
  if (test.runner === "jvm") return `jvm ${classesOf(test)[0]}`;
  return test.runner === "go" || test.runner === "cargo" ? `${test.runner} ${test.file}` : (test.file ?? "");
}

/** A parametrised test's name without its case. */
export const stemOf = (name: string): string => name.replace(/[[({].*/s, "");

function declaredPath({ path, suites, name }: TestRef): string[] {
  if (path.endsWith(".rs")) return [...crateOf(path).modules, ...suites, name];
  return path.endsWith(".go") ? [...suites, name].map((part) => part.replaceAll(" ", "_")) : [...suites, name];
}

/** The paths under which a result may have been declared, the most exact first. */
function possiblePaths(test: TestResult): string[][] {
  const { runner } = test;
  const whole = runner === "jvm" ? [...classesOf(test), ...test.path.slice(1)] : test.path;
  const path = runner === "jvm" || runner === "pytest" ? whole.map(stemOf) : whole;
  const parents = path.map((_, dropped) => path.slice(0, path.length - dropped));
  return runner === "cargo" ? parents.flatMap((each) => [each, each.slice(1)]) : parents;
}

export const keyOfRef = (ref: TestRef): string => [unitOfFile(ref.path), ...declaredPath(ref)].join("\0");

/** The fixed parts of a title such as `adds ${a} and %d`. */
const piecesOf = (template: string): string[] => template.split(/\$\{[^}]*\}|%[a-z#$]|\$[\w.]+/i);

function holdsInOrder(title: string, pieces: string[]): boolean {
  let at = 0;
  return pieces.every((piece) => (at = title.indexOf(piece, at)) >= 0);
}

/** Returns a function that finds the changes whose declaration, on that side, gave a result. */
export function ownersAmong(changes: TestChange[], side: "before" | "after"): (test: TestResult) => TestChange[] {
  const by = (keyOf: (ref: TestRef) => string) => groupBy(changes, ({ [side]: ref }) => (ref ? [keyOf(ref)] : []));
  const [byKey, byName] = [by(keyOfRef), by(({ path, name }) => `${unitOfFile(path)}\0${name}`)];
  const templates = new Map(
    [...by(({ path }) => unitOfFile(path))].map(([unit, all]) => [
      unit,
      all.flatMap((change) => (change[side]?.dynamic ? { change, pieces: piecesOf(change[side].name) } : [])),
    ]),
  );
  return (test) => {
    const unit = unitOf(test);
    const inUnit = templates.get(unit);
    if (!inUnit) return [];
    for (const path of possiblePaths(test)) {
      const owners = byKey.get([unit, ...path].join("\0"));
      if (owners) return owners;
    }
    // Go's and Cargo's units hold files that did not change. Elsewhere a title was computed, or a class inherited it.
    if (test.runner === "go" || test.runner === "cargo") return [];
    const title = test.path.at(-1) ?? "";
    const named = [...new Set([title, stemOf(title)])].flatMap((name) => byName.get(`${unit}\0${name}`) ?? []);
    return named.length > 0
      ? named
      : inUnit.filter(({ pieces }) => holdsInOrder(title, pieces)).map(({ change }) => change);
  };
}
