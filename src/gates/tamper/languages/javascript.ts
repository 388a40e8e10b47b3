import { chainOf, isCall, isChain, option, type Link } from "../calls.js";
import { iterated, leaves, reached, unusedFunctions } from "../flow.js";
import { constant, field, isBlock, isFunction, isString, nameOf, negate, parts } from "../syntax.js";
import { stringValue, unwrap, type Syntax } from "../syntax.js";
import { declare, FILE_SCOPE, markIf, within, type Declared, type Mark, type Scope } from "./declared.js";
import { aliasesIn, MODIFIER, runnerCall, SUITE, TEST } from "./javascript-names.js";

const HOOK = /^(before|beforeEach|beforeAll|setup|suiteSetup)$/;
// Calls that configure a test once it is declared, as in `it(…).timeout(5)`.
const AFTERWARDS = /^(timeout|retries|slow|then|catch|finally)$/;

interface Registration {
  suite: boolean;
  links: Link[];
  args: Syntax[];
}

/** Tests of node:test, Vitest, Jest, Mocha, AVA, tape and their kin. */
export function javascriptTests(root: Syntax): Declared[] {
  const aliases = aliasesIn(root);
  const isUnused = unusedFunctions(root);
  const tests: Declared[] = [];
  const focused = new Set<Declared>();
  let firstOnly: Syntax | undefined;

  const register = (node: Syntax, { suite, links, args }: Registration, outer: Scope, focus: boolean) => {
    const callback = args.map(unwrap).findLast(isFunction);
    const title = args[0] && !isFunction(args[0]) && args[0].type !== "object" ? args[0] : undefined;
    // Without a callback, the rest of the arguments is the test: a named function, or a macro and its inputs.
    const children = args.slice(1);
    const runs = children.some((arg) => !/^(object|number)$/.test(arg.type));
    const body = callback ?? (runs ? { ...node, type: "arguments", children } : undefined);
    const tables = links.flatMap((link) => (/^(each|for)$/.test(link.name) ? (link.args ?? []) : []));
    const templated = title !== undefined && (!isString(title) || /^`.*\$\{/s.test(title.text));
    const marks = [...marksOf(links, args, node), ...markIf(!suite && !body, "skip", node)];
    const scope = within(outer, { marks, tables, dynamic: templated });
    const only =
      links.some((link) => /^(only|fit|fdescribe|ftest|fcontext)$/.test(link.name)) ||
      constant(option(args, /^only$/)) === true;
    if (only) firstOnly ??= node;
    const name = title
      ? isString(title)
        ? stringValue(title)
        : title.text.replace(/\s+/g, " ")
      : nameOf(callback) || "<anonymous>";
    if (!suite) {
      const test = declare(scope, name, node, body);
      tests.push(test);
      if (focus || only) focused.add(test);
    }
    if (callback) visit(callback, within(scope, { suites: [name] }), focus || only, !suite);
  };

  const visit = (node: Syntax, outer: Scope, focus: boolean, inTest: boolean): void => {
    let scope = outer;
    if (isCall(node) && isChain(node)) {
      const found = registration(node, aliases, inTest);
      if (found) return register(node, found, scope, focus);
    }
    const table = iterated(node);
    if (table) scope = within(scope, { tables: [table] });
    if (isBlock(node) && !inTest) scope = within(scope, { setup: parts(node).flatMap(setupIn) });
    if (!inTest && isUnused(node)) scope = within(scope, { marks: markIf(true, "disable", node) });
    for (const child of node.children) {
      if (child.children.length === 0) continue;
      const marks = markIf(negate(reached(child)), "disable", node);
      visit(child, marks.length > 0 ? within(scope, { marks }) : scope, focus, inTest);
      if (isBlock(node) && !inTest) scope = within(scope, { marks: markIf(leaves(child), "disable", child) });
    }
  };

  visit(root, FILE_SCOPE, false, false);
  if (!firstOnly) return tests;
  const shutOut = markIf(true, "only", firstOnly);
  return tests.map((test) => (focused.has(test) ? test : { ...test, marks: [...test.marks, ...shutOut] }));
}

function registration(call: Syntax, aliases: Map<string, Link[]>, inTest: boolean): Registration | undefined {
  const [head, ...rest] = chainOf(call).filter((link) => !AFTERWARDS.test(link.name));
  if (!head) return undefined;
  const alias = head.name === "" ? runnerCall(field(call, "function")) : aliases.get(head.name);
  let links = [...(alias ? withArguments(alias, head.args) : [head]), ...rest];
  const args = links.at(-1)?.args ?? [];
  const hasCallback = args.map(unwrap).some(isFunction);
  // A subtest or a namespace, as in `t.test(…)` and `Deno.test(…)`.
  if (!head.args && hasCallback && /^(test|it|describe)$/.test(links[1]?.name ?? "")) links = links.slice(1);
  const first = links[0]?.name ?? "";
  if (!(TEST.test(first) || SUITE.test(first)) || !links.slice(1).every((link) => MODIFIER.test(link.name))) return;
  if (/^(each|for|skipIf|runIf|if)$/.test(links.at(-1)?.name ?? "")) return undefined;
  const titled = args[0] !== undefined && isString(args[0]);
  if (!hasCallback && (inTest || !(titled || (args.length > 1 && links.length === 1)))) return undefined;
  return { suite: links.some((link) => SUITE.test(link.name)), links, args };
}

function marksOf(links: Link[], args: Syntax[], at: Syntax): Mark[] {
  const byOption = (key: RegExp) => option(args, key) !== undefined && constant(option(args, key));
  return [
    ...markIf(byOption(/^(skip|todo)$/), "skip", at),
    ...markIf(byOption(/^(fails|expectFailure)$/), "expect-failure", at),
    ...links.flatMap(({ name, args: [condition] = [] }) => {
      if (/^(skip|todo|fixme|x(it|test|specify|describe|context|suite))$/.test(name)) return markIf(true, "skip", at);
      if (/^fail(s|ing)?$/.test(name)) return markIf(true, "expect-failure", at);
      if (name === "skipIf") return markIf(constant(condition), "skip", at);
      if (/^(it|test|describe)(If|On|When|Unless)/.test(name)) return markIf(undefined, "skip", at);
      return /^(runIf|if)$/.test(name) ? markIf(negate(constant(condition)), "skip", at) : [];
    }),
  ];
}

function setupIn(statement: Syntax): Syntax[] {
  const call = chainOf(statement).at(-1);
  return call && HOOK.test(call.name) ? (call.args ?? []).filter(isFunction) : [];
}

const withArguments = (links: Link[], args: Syntax[] | undefined): Link[] =>
  args ? [...links, { name: "", args }] : links;
