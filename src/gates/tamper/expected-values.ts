import { chainOf } from "./calls.js";
import type { Test } from "./inventory.js";
import { contains, field, isFunction, isString, parts, tokens, unwrap, type Syntax } from "./syntax.js";

export const operandsOf = (test: Test): Syntax[] => test.profile.assertions.flatMap((each) => each.operands);

const EXPECTED = /^["']?(want|expect|exp$|out$|output|result$)/i;

const isData = (node: Syntax): boolean =>
  !contains(node, (each) => isFunction(each) || (/call|invocation/.test(each.type) && !/^vec!/.test(each.text))) &&
  (isString(node) || node.type !== "identifier") &&
  !/member|attribute|selector|field_|subscript/.test(node.type) &&
  !(node.type === "tokens" && node.children.some((each) => each.text.startsWith("(")));

/** The test's code with its expected values blanked out. */
export function shapeOf(test: Test): string {
  const lastCells = (test.cases ?? []).flatMap((row) => {
    const cells = parts(unwrap(row));
    return cells.length > 1 && !cells.some((cell) => /pair|keyed/.test(cell.type)) ? cells.slice(-1) : [];
  });
  const inApprox = (node: Syntax) => chainOf(node).find((link) => link.name === "approx")?.args?.[0] ?? node;
  const expected = new Set([...operandsOf(test).map(inApprox), ...lastCells].filter(isData));
  const inMacros = new Set([...expected].flatMap((node) => (node.type === "tokens" ? node.children : [])));
  const isNamed = (node: Syntax) =>
    /^(value|right)$/.test(node.role ?? "") &&
    EXPECTED.test(field(node.parent, "key", "name", "left", "pattern")?.text ?? "");
  const mask = (node: Syntax) => expected.has(node) || inMacros.has(node) || (isNamed(node) && isData(node));
  return [...test.code, ...(test.cases ?? [])].map((node) => tokens(node, mask).join(" ")).join("\n");
}
