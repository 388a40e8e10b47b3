/** A node of any of the grammars, without comments. Strings are leaves. */
export interface Syntax {
  type: string;
  named: boolean;
  text: string;
  line: number;
  /** The field of its parent that it fills, if it is named. */
  role: string | null;
  parent: Syntax | undefined;
  children: Syntax[];
}

/** A test for any of the given node types. */
export function ofType(types: string): (node: Syntax | undefined) => boolean {
  const set = new Set(types.split(/\s+/));
  return (node) => node?.named === true && set.has(node.type);
}

export const isString = ofType(`string template_string string_literal raw_string_literal interpreted_string_literal
  char_literal character_literal rune_literal regex`);
export const isNumber = ofType(`number integer float int_literal float_literal integer_literal decimal_integer_literal
  decimal_floating_point_literal hex_integer_literal`);
export const isFunction = ofType(`arrow_function function_expression function_declaration generator_function
  generator_function_declaration method_definition function_definition lambda func_literal method_declaration
  lambda_expression function_item closure_expression`);
export const isBlock = ofType("program module source_file statement_block block statement_list");
export const isBranch = ofType("if_statement if_expression ternary_expression elif_clause");
export const isThrow = ofType("throw_statement raise_statement");
export const isLoop = ofType("for_statement for_in_statement enhanced_for_statement for_expression");
export const isWrapper = ofType(`parenthesized_expression await_expression await non_null_expression as_expression
  satisfies_expression reference_expression literal_element expression_statement`);

export const field = (node: Syntax | undefined, ...roles: string[]): Syntax | undefined =>
  node?.children.find((child) => child.role !== null && roles.includes(child.role));

export const parts = (node: Syntax | undefined): Syntax[] => node?.children.filter((child) => child.named) ?? [];

export const nameOf = (node: Syntax | undefined): string => field(node, "name")?.text ?? "";

export function unwrap(node: Syntax): Syntax {
  const single = isWrapper(node) || (node.type === "expression_list" && node.children.length === 1);
  const inner = single ? parts(node)[0] : undefined;
  return inner ? unwrap(inner) : node;
}

/** Visits a node and all below it in source order. Returning false leaves out a node's children. */
export function walk(node: Syntax, visit: (node: Syntax) => unknown): void {
  if (visit(node) !== false) for (const child of node.children) walk(child, visit);
}

export function contains(node: Syntax | undefined, test: (node: Syntax) => boolean): boolean {
  return node !== undefined && (test(node) || node.children.some((child) => contains(child, test)));
}

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" };

/** What a string literal says, whichever quotes it has. */
export function stringValue(node: Syntax): string {
  const [opening = "", prefix = "", hashes = "", quote = ""] = /^(\w*)(#*)("""|'''|["'`])/.exec(node.text) ?? [];
  const inner = node.text.slice(opening.length, node.text.length - quote.length - hashes.length);
  if (/r/i.test(prefix) || node.type === "raw_string_literal") return inner;
  return inner.replace(/\\(["'`\\ntr])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

const isTypeNote = ofType("type_annotation type_arguments");
const LAYOUT = new Set(["", ",", ";", "(", ")", "{", "}"]);

/** The words of a piece of code, less all that a formatter may change. `mask` blanks a node out. */
export function tokens(node: Syntax | undefined, mask?: (node: Syntax) => boolean): string[] {
  const words: string[] = [];
  if (!node) return words;
  walk(node, (each) => {
    if (isTypeNote(each)) return false;
    if (each.named && mask?.(each)) words.push("…");
    else if (each.children.length > 0) {
      // Braces are layout, but which statements a block holds is not.
      const statements = isBlock(each) ? parts(each).length : 0;
      if (statements > 1) words.push(`{${statements}`);
      return true;
    } else if (isString(each)) words.push(`"${stringValue(each)}`);
    else if (isNumber(each)) words.push(String(numberValue(each)));
    else if (!LAYOUT.has(each.text)) words.push(each.text.trim());
    return false;
  });
  return words;
}

function numberValue({ text }: Syntax): number | string {
  const value = Number(text.replaceAll("_", "").replace(/(?<=^[\d.]+)([lfd]|[iuf]\d+|usize)$/i, ""));
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : text;
}

export const spelling = (node: Syntax | undefined): string => tokens(node).join(" ");

/** The value of a condition that does not depend on anything, or undefined. */
export function constant(condition: Syntax | undefined): boolean | undefined {
  if (!condition) return undefined;
  const node = unwrap(condition);
  if (node.children.length === 0) {
    if (isString(node)) return stringValue(node) !== "";
    if (isNumber(node)) return numberValue(node) !== 0;
    return /^(true|false|null|none|nil|undefined)$/i.test(node.text) ? /^t/i.test(node.text) : undefined;
  }
  const [first, second, third] = node.children;
  if (!first || !second) return node.type === "boolean_literal" ? node.text === "true" : undefined;
  if (first.text === "!" || first.text === "not") return negate(constant(second));
  const decisive = DECISIVE.get(second.text);
  if (decisive !== undefined) {
    const sides = [constant(first), constant(third)];
    return sides.includes(decisive) ? decisive : sides.includes(undefined) ? undefined : !decisive;
  }
  if (node.children.length !== 3 || !third || !isNumber(first) || !isNumber(third)) return undefined;
  const order = Math.sign(Number(numberValue(first)) - Number(numberValue(third)));
  if (second.text.startsWith("!=")) return order !== 0;
  return /^([<>]=?|===?)$/.test(second.text) ? second.text.includes("<=>".charAt(order + 1)) : undefined;
}

const DECISIVE = new Map(Object.entries({ "&&": false, and: false, "||": true, or: true }));

export const negate = (value: boolean | undefined): boolean | undefined => (value === undefined ? value : !value);
