import { chainOf, dotted, option } from "../calls.js";
import { reached } from "../flow.js";
import { constant, field, isString, nameOf, negate, parts, unwrap, walk, type Syntax } from "../syntax.js";
import { declare, FILE_SCOPE, markIf, within, type Declared, type Mark, type Scope } from "./declared.js";

const SETUP = /^(setUp(Class|Module)?|asyncSetUp|setup(_(method|class|module|function))?)$/;

/** Tests of pytest and unittest. */
export function pythonTests(root: Syntax): Declared[] {
  const tests: Declared[] = [];
  const inherited = new Set<string>();
  const aliases = new Map<string, Syntax>();
  walk(root, (node) => {
    if (node.role === "superclasses") for (const base of parts(node)) inherited.add(base.text);
    const [name, value] = assignment(node);
    if (value && /^(pytest|unittest|mark)\./.test(value.text)) aliases.set(name, value);
    return node.type !== "function_definition";
  });

  const decorate = (scope: Scope, decorators: Syntax[]): Scope => {
    const meant = decorators.map((each) => aliases.get(each.text) ?? each);
    return within(scope, { marks: meant.flatMap(marksOf), tables: meant.flatMap(tableOf) });
  };

  const visitBlock = (block: Syntax | undefined, outer: Scope): void => {
    const statements = parts(block);
    let scope = within(outer, { setup: statements.filter(isSetup) });
    const lastBinding = new Map<string, Syntax>();
    for (const statement of statements) {
      const [name, value] = assignment(statement);
      if (value && name === "pytestmark")
        scope = decorate(scope, /^(list|tuple)$/.test(value.type) ? parts(value) : [value]);
      if (name === "__test__")
        scope = within(scope, { marks: markIf(constant(value) === false, "disable", statement) });
      const bound = statement.type === "delete_statement" ? parts(statement)[0]?.text : nameOf(definitionIn(statement));
      lastBinding.set(bound || (value?.text.includes(name) ? "" : name.replace(/\.__test__$/, "")), statement);
    }
    for (const statement of statements) {
      const name = nameOf(definitionIn(statement));
      // Python keeps only the last thing of a name.
      const shadow = name ? lastBinding.get(name) : undefined;
      visit(statement, within(scope, { marks: shadow ? markIf(shadow !== statement, "disable", shadow) : [] }));
    }
  };

  const visit = (statement: Syntax, outer: Scope): void => {
    const node = definitionIn(statement);
    const name = nameOf(node);
    const scope = decorate(outer, decoratorsOf(statement));
    if (node.type === "function_definition") {
      const fixture = decoratorsOf(statement).some((each) => /\bfixture\b/.test(dotted(chainOf(each))));
      if (name.startsWith("test") && !fixture) tests.push(declare(scope, name, node, node));
    } else if (node.type === "class_definition") {
      const bases = parts(field(node, "superclasses")).filter((base) => base.text !== "object");
      const collected = /^Test|Mixin|Base/.test(name) || bases.length > 0 || inherited.has(name);
      const built = bases.length === 0 && parts(field(node, "body")).some((each) => nameOf(each) === "__init__");
      const marks = markIf(!collected || built, "disable", node);
      visitBlock(field(node, "body"), within(scope, { suites: [name], marks }));
    } else if (node.type === "block") visitBlock(node, scope);
    else if (/_(statement|clause)$|^ERROR$/.test(node.type)) {
      for (const child of parts(node))
        visit(child, within(scope, { marks: markIf(negate(reached(child)), "disable", node) }));
    }
  };

  visitBlock(root, FILE_SCOPE);
  return tests;
}

const definitionIn = (statement: Syntax): Syntax => field(statement, "definition") ?? statement;

const decoratorsOf = (statement: Syntax): Syntax[] =>
  statement.children.filter((child) => child.type === "decorator").flatMap(parts);

function assignment(statement: Syntax): [name: string, value?: Syntax] {
  const node = unwrap(statement);
  return node.type === "assignment" ? [field(node, "left")?.text ?? "", field(node, "right")] : [""];
}

function isSetup(statement: Syntax): boolean {
  const node = definitionIn(statement);
  if (node.type === "function_definition")
    return SETUP.test(nameOf(node)) || decoratorsOf(statement).some((each) => /autouse\s*=\s*True/.test(each.text));
  return node.type !== "class_definition" && /importorskip|allow_module_level|SkipTest/.test(node.text);
}

function marksOf(decorator: Syntax): Mark[] {
  const { name = "", args = [] } = chainOf(decorator).at(-1) ?? {};
  const condition = option(args, /^condition$/) ?? args.find((arg) => arg.type !== "keyword_argument");
  // pytest evaluates a condition that is given as a string.
  const holds = condition ? (isString(condition) ? undefined : constant(condition)) : true;
  if (name === "skip") return markIf(true, "skip", decorator);
  if (name === "skipUnless") return markIf(negate(holds), "skip", decorator);
  if (/^skipif$/i.test(name)) return markIf(holds, "skip", decorator);
  if (/^skip/i.test(name)) return markIf(undefined, "skip", decorator);
  if (name === "nottest") return markIf(true, "disable", decorator);
  if (/^(xfail|expectedFailure)$/.test(name)) return markIf(holds, "expect-failure", decorator);
  return [];
}

function tableOf(decorator: Syntax): Syntax[] {
  const { name = "", args = [] } = chainOf(decorator).at(-1) ?? {};
  if (name === "parametrize") return [option(args, /^argvalues$/) ?? args[1] ?? decorator];
  return /^(expand|parameterized)$/.test(name) ? args.slice(0, 1) : [];
}
