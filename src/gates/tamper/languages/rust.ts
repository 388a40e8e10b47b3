import { field, nameOf, parts, spelling, type Syntax } from "../syntax.js";
import { declare, FILE_SCOPE, markIf, within, type Declared, type Mark, type Scope } from "./declared.js";

const TEST = /^(\w+::)*(test|rstest|test_case|test_matrix|quickcheck|proptest|\w+_test)$/;

/** Tests of `cargo test`, with async runtimes, rstest, test-case and macros that make tests. */
export function rustTests(root: Syntax): Declared[] {
  const tests: Declared[] = [];
  const makers = new Set<string>();

  const visit = (list: Syntax | undefined, outer: Scope): void => {
    const inner = parts(list).filter((item) => item.type === "inner_attribute_item");
    const module = within(outer, { marks: inner.flatMap(marksOf) });
    let attributes: Syntax[] = [];
    for (const statement of parts(list)) {
      if (statement.type === "attribute_item") {
        attributes.push(statement);
        continue;
      }
      const item = statement.type === "expression_statement" ? (parts(statement)[0] ?? statement) : statement;
      const scope = within(module, { marks: attributes.flatMap(marksOf) });
      if (item.type === "mod_item") visit(field(item, "body"), within(scope, { suites: [nameOf(item)] }));
      else if (item.type === "function_item") addFunction(scope, attributes, nameOf(item), item, item);
      else if (item.type === "macro_definition" && /#\[[\w:]*test\b/.test(item.text)) makers.add(nameOf(item));
      else if (item.type === "macro_invocation") visitMacro(item, scope);
      else if (item.type === "ERROR") visit(item, scope);
      attributes = [];
    }
  };

  const addFunction = (scope: Scope, attributes: Syntax[], name: string, at: Syntax, body?: Syntax): void => {
    const isTest = (each: Syntax) => TEST.test(pathOf(each)) || /^#\[cfg_attr\(.*,\s*[\w:]*test\)\]$/s.test(each.text);
    if (!attributes.some(isTest)) return;
    const rows = attributes.filter((each) => /^(case|test_case)\b/.test(pathOf(each)));
    tests.push(declare(scope, name, at, body, rows));
  };

  // The inside of a macro call is only tokens: look for `#[test] fn name(…) {…}` among them.
  const visitMacro = (call: Syntax, scope: Scope): void => {
    const tree = call.children.at(-1);
    const known = tests.length;
    let attributes: Syntax[] = [];
    let name: Syntax | undefined;
    tree?.children.forEach((token, index, all) => {
      const previous = all[index - 1]?.text;
      if (previous === "#") attributes.push({ ...token, text: `#${token.text}` });
      else if (previous === "fn") name = token;
      else if (token.named && token.text.startsWith("{")) {
        const marked = within(scope, { marks: attributes.flatMap(marksOf) });
        if (name) addFunction(marked, attributes, name.text, name, token);
        [attributes, name] = [[], undefined];
      }
    });
    const macro = field(call, "macro")?.text ?? "";
    const first = parts(tree).find((token) => token.type === "identifier");
    if (tests.length === known && first && (makers.has(macro) || /test(s|_case)?$|^test_/.test(macro)))
      tests.push(declare(within(scope, { dynamic: true }), first.text, call, tree));
  };

  visit(root, FILE_SCOPE);
  return tests;
}

const pathOf = (attribute: Syntax): string => /^#!?\s*\[\s*([\w:]+)/.exec(attribute.text)?.[1] ?? "";

function marksOf(attribute: Syntax): Mark[] {
  const path = pathOf(attribute);
  if (path === "ignore") return markIf(true, "skip", attribute);
  if (path === "should_panic") return markIf(true, "expect-throw", attribute);
  const words = spelling(attribute);
  // Miri is a second way to run the same tests; leaving it out takes nothing from `cargo test`.
  if (/\[ cfg(_attr)? (not )?miri\b/.test(words) && !/cfg miri|cfg_attr not/.test(words)) return [];
  if (path === "cfg_attr") return markIf(/ (ignore|should_panic)\b/.test(words) && undefined, "skip", attribute);
  if (path !== "cfg" || /\[ cfg test \]$/.test(words)) return [];
  return markIf(/\[ cfg (any|false|FALSE|not test|not all) \]$/.test(words) || undefined, "disable", attribute);
}
