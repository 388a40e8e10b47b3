import { assertionAt, assertionsAmongTokens, isGuardedFailure, type Assertion } from "./assertions.js";
import { chainOf, dotted, isCall, isChain } from "./calls.js";
import { iterated, leaves, reached, unusedFunctions } from "./flow.js";
import { markIf, type Mark } from "./languages/declared.js";
import { escapes, isExcused, skipAt, swallowsFailures, usesStandIn } from "./escapes.js";
import { contains, isBlock, isFunction, type Syntax } from "./syntax.js";
import { bindingAt, rowsOf, withRows, type Lookup } from "./tables.js";
import type { Language } from "./test-files.js";

/** What a test or a helper does, with the helpers that it calls counted in. */
export interface Profile {
  /** How many assertions that can fail are at least of strength 1, 2 and 3. */
  checks: [number, number, number];
  /** How many of them run only under a condition. */
  guarded: number;
  tolerance: number;
  marks: Mark[];
  rows: Syntax[] | undefined;
  /** Its own assertions. */
  assertions: Assertion[];
  /** Functions that it calls and that are defined out of sight. Any of them may assert. */
  unseenCalls: Set<string>;
  /** The helpers and shared values that it names. */
  uses: Set<Syntax>;
}

export interface Surroundings {
  language: Language;
  lookup: Lookup;
  /** The profile of a helper. Undefined past the limit on calls within calls. */
  helper(node: Syntax): Profile | undefined;
  /** Whether a node is the body of a test. */
  isTest(node: Syntax): boolean;
}

interface Place {
  /** Undefined under a condition. */
  runs: true | undefined;
  /** Directly in the function, where `return` ends it. */
  top: boolean;
  inSubtest: boolean;
  inAssertion: boolean;
  muted: boolean;
}

const MAX_MARKS = 20;
/** Each further table of one test copies the rows of all before it. */
const MAX_TABLES = 50;

export function profileOf(body: Syntax | undefined, around: Surroundings): Profile {
  const profile: Profile = {
    checks: [0, 0, 0],
    guarded: 0,
    tolerance: 0,
    marks: [],
    rows: undefined,
    assertions: [],
    unseenCalls: new Set(),
    uses: new Set(),
  };
  if (!body) return profile;
  const isUnused = unusedFunctions(body);
  const locals = new Map<string, Syntax>();
  const lookup: Lookup = (name) => locals.get(name) ?? around.lookup(name);
  const asserts = (node: Syntax) => assertionAt(node, around.language) !== undefined;
  // A return matters only once something turns out to come after it.
  let returns: Mark[] = [];
  let tables = 0;

  const mark = (marks: Mark[]) => profile.marks.push(...marks.slice(0, MAX_MARKS - profile.marks.length));

  const count = (checks: Profile["checks"], tolerance: number, place: Place) => {
    if (place.muted || checks[0] === 0) return;
    checks.forEach((amount, index) => (profile.checks[index as 0 | 1 | 2] += amount));
    if (!place.runs) profile.guarded += checks[0];
    profile.tolerance += tolerance;
    mark(returns);
    returns = [];
  };

  const use = (name: string, place: Place): boolean => {
    const target = locals.has(name) ? undefined : around.lookup(name);
    if (!target || target === body) return locals.has(name);
    profile.uses.add(target);
    const helper = isFunction(target) && !place.inAssertion ? around.helper(target) : undefined;
    if (!helper) return isFunction(target);
    count(helper.checks, helper.tolerance, place);
    const skips = helper.marks.filter((each) => each.stop !== "return");
    if (!place.inSubtest) mark(skips.map((each) => ({ ...each, always: each.always && place.runs === true })));
    for (const call of [...helper.unseenCalls].slice(0, MAX_MARKS)) profile.unseenCalls.add(call);
    return true;
  };

  const visit = (node: Syntax, outer: Place): void => {
    if (node.type === "identifier" && !isCallee(node)) use(node.text, outer);
    if (node.children.length === 0) return;
    const place = { ...outer };
    if (node !== body) {
      if (isUnused(node)) return;
      if (isFunction(node)) place.top = outer.top && isCaseBody(node);
      if (around.isTest(node)) Object.assign(place, { inSubtest: true, top: false });
      const binding = bindingAt(node);
      if (binding) locals.set(...binding);
    }
    const rows = rowsOf(iterated(node), lookup);
    if (rows && contains(node, (each) => asserts(each) || isCall(each))) {
      if (tables++ < MAX_TABLES) profile.rows = withRows(profile.rows, rows);
      if (rows.length === 0 && iterated(node)?.type !== "identifier") return;
    }
    if (!place.inSubtest) mark(skipAt(node, place.runs));
    const inMacro = place.inAssertion ? 0 : assertionsAmongTokens(node);
    count([inMacro, inMacro, inMacro], 0, place);
    let resolved = false;
    if (isCall(node) && isChain(node)) {
      for (const { name, args } of chainOf(node)) {
        if (!args) continue;
        if (use(name, place)) resolved ||= around.lookup(name) !== undefined && isOwnCall(node, name);
        else profile.unseenCalls.add(name);
      }
    }
    const assertion = resolved ? undefined : assertionAt(node, around.language);
    if (assertion && !place.inAssertion && !usesStandIn(node, lookup)) {
      const { strength, tolerance } = assertion;
      if (!place.muted && strength > 0) profile.assertions.push(assertion);
      count([Number(strength >= 1), Number(strength >= 2), Number(strength >= 3)], tolerance, place);
      place.inAssertion = true;
    }
    // Callbacks of an assertion, as in `assertAll` and `waitFor`, may hold more of them.
    if (isFunction(node)) place.inAssertion = false;
    for (const [index, child] of node.children.entries()) {
      const runs = child.named && reached(child);
      if (runs === false || (isFunction(node) && child.role !== "body")) continue;
      const otherwise = child.role === "alternative" && isGuardedFailure(node);
      visit(child, {
        ...place,
        runs: otherwise ? place.runs : place.runs && runs,
        inAssertion: otherwise ? outer.inAssertion : place.inAssertion,
        muted: place.muted || swallowsFailures(child, asserts),
      });
      const left = isBlock(node) && leaves(child);
      if (left === false) continue;
      const early = place.top && escapes(child) && (left || !isExcused(child, node.children[index - 1], asserts));
      if (left) {
        const cutOff = node.children
          .slice(index + 1)
          .some((next) => contains(next, (each) => isCall(each) || asserts(each)));
        if (early && cutOff) mark(markIf(place.runs, "return", child));
        return;
      }
      if (early) returns.push(...markIf(undefined, "return", child));
      else if (!isExcused(child, node.children[index - 1], asserts)) place.runs = undefined;
    }
  };

  visit(body, { runs: true, top: true, inSubtest: false, inAssertion: false, muted: false });
  return profile;
}

const isCallee = (node: Syntax): boolean => node.role !== null && /^(function|macro|name|attribute)$/.test(node.role);

/** A call of the file's own function, and not of a library's method that has the same name. */
const isOwnCall = (node: Syntax, name: string): boolean =>
  [name, `self.${name}`, `this.${name}`, `s.${name}`].includes(dotted(chainOf(node)));

/** The function that Go's `t.Run` calls for each case. */
const isCaseBody = (node: Syntax): boolean =>
  node.type === "func_literal" && chainOf(node.parent?.parent).at(-1)?.name === "Run";
