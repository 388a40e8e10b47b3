import { argumentsOf, chainOf, isCall } from "./calls.js";
import { remembered } from "./remembered.js";
import { contains, field, isFunction, isString, ofType, parts, unwrap, walk, type Syntax } from "./syntax.js";

export type Lookup = (name: string) => Syntax | undefined;

const isList = ofType(`array list tuple set object dictionary literal_value array_initializer array_expression
  element_value_array_initializer`);
const MAKES_LIST = /^(of|asList|vec|entries)$/;
const PASSES_LIST_ON = /^(iter|into_iter|items|enumerate|stream)$/;

// Tests that share tables get the very same list of rows, so that what is worked out of it is worked out once.
const partsOf = remembered((list: Syntax) => parts(list));
const joined = remembered((first: Syntax[]) => remembered((second: Syntax[]) => [...first, ...second]));
const callRows = remembered((call: Syntax) => {
  const { name = "", args = [] } = chainOf(call).at(-1) ?? {};
  return { name, args: name === "vec" ? argumentsOf(call.children.at(-1)) : args };
});

export const withRows = (first: Syntax[] | undefined, second: Syntax[] | undefined): Syntax[] | undefined =>
  first && second ? joined(first)(second) : (first ?? second);

/** The cases in a table, or undefined if they cannot be seen from here. */
export function rowsOf(table: Syntax | undefined, lookup: Lookup, hops = 3): Syntax[] | undefined {
  if (!table || hops < 0) return undefined;
  const node = unwrap(table);
  if (isList(node)) return partsOf(node);
  if (/^(composite_literal|array_creation_expression)$/.test(node.type))
    return rowsOf(field(node, "body", "value"), lookup, hops);
  if (node.type === "identifier") return rowsOf(lookup(node.text), lookup, hops - 1);
  if (isString(node)) return linesOf(node);
  if (isFunction(node)) {
    let returned: Syntax | undefined;
    walk(node, (each) => each.type !== "return_statement" || !(returned = parts(each)[0]));
    return rowsOf(returned, lookup, hops - 1);
  }
  if (!isCall(node)) return undefined;
  const { name, args } = callRows(node);
  if (name === "entries") return rowsOf(args[0], lookup, hops - 1);
  if (MAKES_LIST.test(name)) return args;
  if (!PASSES_LIST_ON.test(name)) return undefined;
  return rowsOf(args[0] ?? field(field(node, "function") ?? node, "object", "value"), lookup, hops - 1);
}

/** Jest's template tables and JUnit's text blocks have a case a line. */
const linesOf = remembered((node: Syntax): Syntax[] | undefined => {
  const lines = node.text.split("\n").slice(1, -1);
  const rows = lines.map((line) => line.trim()).filter((line) => line !== "" && !line.startsWith("#"));
  return rows.length > 0 ? rows.map((text) => ({ ...node, text: `"${text.replace(/\s+/g, " ")}"` })) : undefined;
});

export const isSwitchedOff = (row: Syntax): boolean =>
  contains(row, (node) => node.type === "keyword_argument" && /^marks\s*=.*\b(skip|xfail)/s.test(node.text)) ||
  /[{,]\s*skip:\s*true\b/i.test(row.text);

const isBinding = ofType(`variable_declarator assignment short_var_declaration var_spec const_spec let_declaration
  const_item static_item`);
const EXPORTS = /^(module\.)?exports\./;

/** The name and the value, if the node gives a name to a function or a value. */
export function bindingAt(node: Syntax): [name: string, value: Syntax] | undefined {
  const exported = node.type === "assignment_expression" && EXPORTS.test(field(node, "left")?.text ?? "");
  const value = isFunction(node) ? node : isBinding(node) || exported ? field(node, "value", "right") : undefined;
  const name = value && field(node, "name", "left", "pattern")?.text.replace(EXPORTS, "");
  return value && name ? [name, unwrap(value)] : undefined;
}
