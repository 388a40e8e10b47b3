import { chainOf, dotted, isCall } from "./calls.js";
import { constant, field, isBlock, isBranch, isLoop, negate, ofType, parts, unwrap, type Syntax } from "./syntax.js";

const isWhile = ofType("while_statement while_expression");
export const isReturn = ofType("return_statement return_expression");
const isJump = ofType("continue_statement break_statement continue_expression break_expression");
const EXIT = /^(process\.exit|os\.Exit|sys\.exit|os\._exit|exit|System\.exit|(std\.)?process\.exit|runtime\.Goexit)$/;

/** Whether a node runs when its parent does: undefined if that hangs on a condition. */
export function reached(node: Syntax): boolean | undefined {
  const { parent, role } = node;
  if (isBranch(parent)) {
    if (role === "consequence") return constant(field(parent, "condition"));
    if (role === "alternative") return negate(constant(field(parent, "condition")));
  }
  if (isWhile(parent) && role === "body") return constant(field(parent, "condition")) !== false;
  if (role === "right" && field(parent, "operator")?.text === "&&") return constant(field(parent, "left")) !== false;
  return true;
}

export const isExit = (node: Syntax): boolean => isCall(node) && EXIT.test(dotted(chainOf(node)));

/** Whether the statements after this one are passed over: undefined if that hangs on a condition. */
export function leaves(statement: Syntax): boolean | undefined {
  const node = unwrap(statement);
  if (isReturn(node) || isJump(node) || isExit(node)) return true;
  if (isBlock(node)) {
    const each = parts(node).map(leaves);
    return each.includes(true) || (each.includes(undefined) ? undefined : false);
  }
  const branch = isBranch(node) ? field(node, "consequence") : undefined;
  const runs = branch !== undefined && reached(branch);
  const left = branch !== undefined && runs !== false && leaves(branch);
  return left === false ? false : runs && left;
}

/** What a loop, or a call of forEach, goes through. */
export function iterated(node: Syntax): Syntax | undefined {
  if (isLoop(node)) return field(parts(node).find(ofRange) ?? node, "right", "value");
  const callee = isCall(node) ? field(node, "function") : undefined;
  return /^(forEach|map)$/.test(field(callee, "property")?.text ?? "") ? field(callee, "object") : undefined;
}

const ofRange = ofType("range_clause");
