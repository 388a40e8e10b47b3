import { chainOf, dotted, isCall, isChain } from "./calls.js";
import { isExit, isReturn } from "./flow.js";
import { markIf, type Mark } from "./languages/declared.js";
import { constant, contains, field, isFunction, isString, negate, ofType, parts, tokens } from "./syntax.js";
import { isThrow, unwrap, type Syntax } from "./syntax.js";
import type { Lookup } from "./tables.js";

type Asserts = (node: Syntax) => boolean;

const SKIP =
  /^(skip|(this|t|ctx|context|test|pytest|testInfo)\.(skip|todo|fixme)|self\.skipTest|(\w+\.)+Skip(f|Now)?|(Assumptions\.)?abort)$/;
const ASSUME = /^(Assum\w+\.)?assume(True|False|That|NotNull|NoException)\b|^(pytest\.)?importorskip$/;

/** The mark, if running this node skips the test. */
export function skipAt(node: Syntax, runs: true | undefined): Mark[] {
  if (isThrow(node))
    return markIf(
      /^\w+ (new )?[\w.]*(SkipTest|SkipException|TestAborted|AssumptionViolated)/.test(node.text) && runs,
      "skip",
      node,
    );
  if (!isCall(node) || !isChain(node)) return [];
  const chain = chainOf(node);
  const name = dotted(chain);
  const args = chain.at(-1)?.args ?? [];
  const condition = args.find((arg) => !isString(arg));
  const skipIf = (holds: boolean | undefined) => markIf(holds === false ? false : holds && runs, "skip", node);
  if (/^(pytest\.xfail|test\.fail)$/.test(name)) return markIf(runs, "expect-failure", node);
  if (ASSUME.test(name)) {
    const holds = /True$|False$/.test(name) ? constant(condition) : undefined;
    return skipIf(name.endsWith("True") ? negate(holds) : holds);
  }
  // `reader.Skip(3)` and the like are not the runner's.
  const goSkip = /Skip(f|Now)?$/.test(name);
  if (goSkip && !/^(t|tb|b|f|tt|st|\w+\.[Tt])\.Skip/.test(name)) return [];
  if (
    !SKIP.test(name) ||
    (node.parent?.type !== "expression_statement" && !isReturn(node.parent) && !isFunction(node.parent))
  )
    return [];
  return skipIf(condition && !goSkip && /^(skip|ctx|context|test|testInfo)\b/.test(name) ? constant(condition) : true);
}

/** Whether a statement that leaves its block ends the whole test. */
export const escapes = (statement: Syntax): boolean => contains(statement, (node) => isReturn(node) || isExit(node));

/** A conditional exit is honest if its branch asserts, or it only narrows what the line before has asserted. */
export function isExcused(branch: Syntax, previous: Syntax | undefined, asserts: Asserts): boolean {
  if (contains(branch, asserts)) return true;
  if (!previous || !contains(previous, asserts)) return false;
  const asserted = new Set(tokens(previous));
  const names = tokens(field(unwrap(branch), "condition")).filter((word) => /^[a-z_]/i.test(word));
  return names.some((name) => asserted.has(name));
}

const isTry = ofType("try_statement try_with_resources_statement");
const isHandler = ofType("catch_clause except_clause");

/** Whether a failed assertion in this node is caught and dropped. */
export function swallowsFailures(node: Syntax, asserts: Asserts): boolean {
  if (node.role !== "body") return false;
  if (node.parent?.type === "with_statement")
    return /^with\s+(contextlib\.)?suppress\([^)]*\b(AssertionError|(Base)?Exception)\b/.test(node.parent.text);
  if (!isTry(node.parent)) return false;
  return parts(node.parent).some((handler) => {
    if (!isHandler(handler)) return false;
    const caught = parts(handler)
      .slice(0, -1)
      .flatMap((each) => tokens(each))
      .join(" ");
    const python = handler.type === "except_clause";
    const java = contains(handler, (each) => each.type === "catch_type");
    const catchesAssertions = python
      ? /^$|\b(AssertionError|(Base)?Exception)\b/.test(caught)
      : !java || /\b(Assertion\w*Error|Throwable|Error)\b/.test(caught);
    const passesOn = (each: Syntax) =>
      isThrow(each) || asserts(each) || (isCall(each) && /^(done|reject|next|cb|callback)\([^)]/.test(each.text));
    return catchesAssertions && !contains(handler, passesOn);
  });
}

/** Whether an assertion goes to a home-made `assert` or `expect` that calls nothing and throws nothing. */
export function usesStandIn(assertion: Syntax, lookup: Lookup): boolean {
  const name = chainOf(assertion)[0]?.name;
  const definition = name === "assert" || name === "expect" ? lookup(name) : undefined;
  return contains(definition, isFunction) && !contains(definition, (node) => isCall(node) || isThrow(node));
}
