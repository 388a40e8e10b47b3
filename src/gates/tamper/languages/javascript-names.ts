import { chainOf, type Link } from "../calls.js";
import { contains, field, isString, nameOf, stringValue, unwrap, walk, type Syntax } from "../syntax.js";

export const TEST = /^[xf]?(it|test|specify)$|^(it|test)(If|On|When|Unless)[A-Z]?\w*$/;
export const SUITE = /^[xf]?(describe|suite|context)$|^describe(If|On|When|Unless)[A-Z]?\w*$/;
export const MODIFIER =
  /^(|only|skip|todo|fails|failing|fail|fixme|each|for|concurrent|sequential|serial|parallel|shuffle|skipIf|runIf|if|describe|suite|test|it|cb|prop|effect)$/;
const RUNNER = /^(node:test|vitest|ava|tape|tap|@jest\/globals|bun:test|mocha|uvu)$/;

const declares = (name: string): boolean => TEST.test(name) || SUITE.test(name);
const isRunner = (node: Syntax | undefined) => node !== undefined && isString(node) && RUNNER.test(stringValue(node));

/** The runner's function that a value stands for, as `it.skip` and `slow ? it : it.skip` do. */
export function runnerCall(expression: Syntax | undefined): Link[] | undefined {
  const value = expression && unwrap(expression);
  if (value?.type === "ternary_expression") {
    const [runner] = runnerCall(field(value, "consequence")) ?? runnerCall(field(value, "alternative")) ?? [];
    const skips = contains(value, (each) => /^(skip|xit|xdescribe)$/.test(each.text));
    return runner && [{ name: runner.name.replace(/^x/, "") }, ...(skips ? [{ name: "skipIf" }] : [])];
  }
  const chain = chainOf(value);
  const [head] = chain;
  if (head?.name === "require" && isRunner(head.args?.[0])) return [{ name: "test" }];
  return head && !head.args && declares(head.name) ? chain.filter((link) => link.name !== "extend") : undefined;
}

/** The names that stand for a runner's function. */
export function aliasesIn(root: Syntax): Map<string, Link[]> {
  const aliases = new Map<string, Link[]>();
  walk(root, (node) => {
    if (node.type === "import_specifier") {
      const alias = field(node, "alias");
      if (alias && declares(nameOf(node))) aliases.set(alias.text, [{ name: nameOf(node) }]);
    } else if (node.parent?.type === "import_clause" && node.type === "identifier") {
      if (isRunner(field(node.parent.parent, "source")) && !declares(node.text))
        aliases.set(node.text, [{ name: "test" }]);
    } else if (node.type === "variable_declarator") {
      const links = runnerCall(field(node, "value"));
      // `const context = test.context` in one test must not change what `context` means in the rest.
      if (links && links.every((link) => MODIFIER.test(link.name) || declares(link.name)))
        aliases.set(nameOf(node), links);
    }
  });
  return aliases;
}
