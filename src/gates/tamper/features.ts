import { groupBy } from "../../core/groups.js";
import type { Test } from "./inventory.js";
import { remembered } from "./remembered.js";
import { isFunction, isNumber, isString, spelling, stringValue, walk, type Syntax } from "./syntax.js";

// The words of languages and test frameworks say nothing about what a test is for.
const COMMON =
  /^(_|t|tt|tc|self|this|it|test|describe|expect\w*|_?assert\w*|require|should|to|be|not|to[A-Z]\w*|(deep|strict|deepStrict)?Equals?|is(EqualTo|True|False|Null|NotNull|InstanceOf)|eql?|ok|pytest|mark|parametrize|raises|throws|done|err|error|got|want|actual|result|testing|Run|Errorf?|Fatalf?|NoError|Parallel|Helper|reflect|unwrap|class|case|nil|null|none)$/i;
const isMessage = (node: Syntax): boolean =>
  /^\w+\.(Error|Fatal|Log)f?$/.test(node.parent?.parent?.children[0]?.text ?? "") ||
  (node.parent?.type === "expression_statement" && node.parent.children.length === 1);

const nameFeature = (node: Syntax): string => node.text.toLowerCase().replaceAll("_", "");

const MAX_WORDS_OF_STRING = 200;

/** The names and values in a piece of code. Values start with `=`. */
export const featuresIn = remembered((code: Syntax): Set<string> => {
  const features = new Set<string>();
  let previous = "";
  walk(code, (node) => {
    if (node.children.length > 0 && node.type !== "boolean_literal") return;
    const sign = previous === "-" ? "-" : "";
    previous = node.text;
    if (isString(node)) {
      if (isMessage(node)) return;
      // By its words, since a table may hold in one string what a test had in several.
      const value = stringValue(node);
      const words = value.match(/((?<!\w)-(?=\d))?[\p{L}\p{N}]+(\.\d+)?/gu) ?? [];
      for (const word of words.slice(0, MAX_WORDS_OF_STRING)) features.add(`=${word}`);
      if (words.length === 0) features.add(`=${value.trim()}`);
    } else if (isNumber(node)) features.add(`=${sign}${spelling(node)}`);
    else if (/^(true|false)$/i.test(node.text)) features.add(`=${node.text.toLowerCase()}`);
    else if (node.type.endsWith("identifier") && !COMMON.test(node.text)) features.add(nameFeature(node));
  });
  return features;
});

export const isValue = (feature: string): boolean => feature.startsWith("=");

export function union(sets: Iterable<string>[]): Set<string> {
  const all = new Set<string>();
  for (const set of sets) for (const each of set) all.add(each);
  return all;
}

/** A shared table can be large and have many users. Each takes this much of it, unless its cases come from it. */
const MAX_BORROWED = 300;

function* first(features: Set<string>, limit: number): Iterable<string> {
  for (const feature of features) {
    if (limit-- === 0) return;
    yield feature;
  }
}

const BINDER = /declarat|^assignment$|^for_|^range_clause$|parameter/;

/** The names that a test gives to its own variables, which it may change freely. */
function localNames(body: Syntax | undefined): string[] {
  const names: string[] = [];
  const visit = (node: Syntax, binds: boolean): void => {
    if (binds && /^(identifier|shorthand\w+pattern)$/.test(node.type)) names.push(nameFeature(node));
    if (binds && /member|attribute|selector|subscript|index/.test(node.type)) return;
    for (const child of node.children) {
      const role = child.role ?? "";
      visit(
        child,
        binds ||
          /^parameters?$/.test(role) ||
          (/^(name|left|pattern)$/.test(role) && BINDER.test(node.type) && !isFunction(node)),
      );
    }
  };
  if (body) visit(body, false);
  return names;
}

const featuresOfCases = remembered((cases: Syntax[]) => union(cases.map(featuresIn)));

const featuresOf = ({ code, cases }: Test): Set<string>[] => [
  ...code.map(featuresIn),
  ...(cases ? [featuresOfCases(cases)] : []),
];

/** What the test itself and its cases are about. */
export const ownFeatures = remembered((test: Test): Set<string> => {
  const features = union(featuresOf(test));
  for (const name of localNames(test.body)) features.delete(name);
  return features;
});

/** How many of the tests have each feature as their own. A table that many share is gone through once. */
export function countUsers(tests: Test[]): Map<string, number> {
  const counts = new Map<string, number>();
  const add = (feature: string, amount: number) => counts.set(feature, (counts.get(feature) ?? 0) + amount);
  for (const [cases, users] of groupBy(tests, (test) => [test.cases])) {
    const shared = cases ? featuresOfCases(cases) : new Set<string>();
    for (const feature of shared) add(feature, users.length);
    for (const { code, body } of users) {
      const locals = new Set(localNames(body));
      for (const name of locals) if (shared.has(name)) add(name, -1);
      for (const feature of union(code.map(featuresIn)))
        if (!shared.has(feature) && !locals.has(feature)) add(feature, 1);
    }
  }
  return counts;
}

/** Its own features, with those of its cases and its helpers. */
export const allFeatures = (test: Test): Set<string> =>
  union([...featuresOf(test), ...test.uses.map((node) => first(featuresIn(node), MAX_BORROWED))]);

/** The words of a name in any convention: `testAddsTwo`, `test_adds_two` and "adds two" have the same. */
export const wordsOf = (name: string): string[] =>
  name
    .replace(/(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})/gu, "$1$3 $2$4")
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter((word) => !/^(|tests?|should|it|a|an|the)$/.test(word))
    .map((word) => word.replace(/(?<=...)s$/, ""));
