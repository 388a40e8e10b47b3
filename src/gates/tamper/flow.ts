import { chainOf, dotted, isCall } from "./calls.js";
import { constant, field, isBlock, isBranch, isFunction, isLoop, nameOf, negate, ofType } from "./syntax.js";
import { parts, unwrap, walk, type Syntax } from "./syntax.js";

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
  const operator = role === "right" && parent?.parent?.type === "expression_statement" && parent.children[1]?.text;
  if (operator === "&&") return constant(field(parent, "left"));
  if (operator === "||") return negate(constant(field(parent, "left")));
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
  if (isLoop(node)) return field(parts(node).find(isRange) ?? node, "right", "value");
  const callee = isCall(node) ? field(node, "function") : undefined;
  return /^(forEach|map)$/.test(field(callee, "property")?.text ?? "") ? field(callee, "object") : undefined;
}

const isRange = ofType("range_clause");

/** Tells the functions under `root` whose names are written only where they are defined. */
export function unusedFunctions(root: Syntax): (node: Syntax) => boolean {
  let uses: Map<string, number> | undefined;
  return (node) => {
    if (!isFunction(node)) return false;
    const holder = node.parent?.type === "variable_declarator" ? node.parent : node;
    if (!/^(variable_declarator|function_(declaration|definition))$/.test(holder.type)) return false;
    const around = [holder.parent, holder.parent?.parent, holder.parent?.parent?.parent];
    if (around.some((each) => /^(export_statement|(decorated|class)_definition)$/.test(each?.type ?? ""))) return false;
    if (!uses) {
      const counts = (uses = new Map<string, number>());
      walk(root, ({ type, text }) => {
        if (type.endsWith("identifier")) counts.set(text, (counts.get(text) ?? 0) + 1);
      });
    }
    return uses.get(nameOf(holder)) === 1;
  };
}
