import { field, isString, isWrapper, ofType, parts, stringValue, type Syntax } from "./syntax.js";

/** One step of a chain such as `expect(x).not.toBe(1)`. It has arguments if it is called. */
export interface Link {
  name: string;
  args?: Syntax[];
}

export const isCall = ofType("call_expression call method_invocation macro_invocation");
const isMember = ofType(`member_expression attribute selector_expression field_expression field_access
  scoped_identifier generic_function`);
const RECEIVER = ["function", "object", "operand", "value", "path", "macro"];

/** Whether the node is a whole chain of calls and members, and not the start of a longer one. */
export function isChain(node: Syntax): boolean {
  const linked = (each: Syntax | undefined) => isCall(each) || isMember(each);
  return linked(node) && !(linked(node.parent) && RECEIVER.includes(node.role ?? ""));
}

export function chainOf(node: Syntax | undefined): Link[] {
  if (!node) return [];
  if (isWrapper(node)) return chainOf(parts(node)[0]);
  const index = node.type === "subscript_expression" ? field(node, "index") : undefined;
  if (index && isString(index)) return [...chainOf(field(node, "object")), { name: stringValue(index) }];
  if (!isCall(node) && !isMember(node)) return [{ name: node.children.length === 0 ? node.text : "" }];
  const links = chainOf(field(node, ...RECEIVER));
  const member = field(node, "property", "attribute", "field", "name");
  if (member) links.push({ name: member.text });
  if (isCall(node)) {
    const last = links.at(-1);
    const args = argumentsOf(field(node, "arguments") ?? node.children.at(-1));
    if (last && !last.args) last.args = args;
    else links.push({ name: "", args });
  }
  return links;
}

export const dotted = (chain: Link[]): string => chain.map((link) => link.name).join(".");

export function argumentsOf(list: Syntax | undefined): Syntax[] {
  if (list?.type !== "token_tree") return list?.type.includes("argument") ? parts(list) : list ? [list] : [];
  // A Rust macro's arguments are bare tokens between commas.
  const groups: Syntax[][] = [[]];
  for (const token of list.children.slice(1, -1)) {
    if (token.text === ",") groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups.flatMap((children) =>
    children.length > 1 ? [{ ...list, type: "tokens", text: "", children }] : children,
  );
}

/** The value of a named argument, or of a key in an object of options. */
export function option(args: Syntax[], key: RegExp): Syntax | undefined {
  const entries = args.flatMap((arg) => (arg.type === "object" ? parts(arg) : [arg]));
  const entry = entries.find(
    (each) =>
      /pair$|^keyword_argument$|^shorthand/.test(each.type) &&
      key.test((field(each, "key", "name") ?? each).text.replace(/["']/g, "")),
  );
  return field(entry, "value") ?? entry;
}
