import { chainOf, isCall } from "../calls.js";
import { iterated, reached } from "../flow.js";
import { contains, field, isFunction, isString, nameOf, parts, stringValue, walk, type Syntax } from "../syntax.js";
import { declare, FILE_SCOPE, markIf, within, type Declared, type Mark, type Scope } from "./declared.js";

const TEST = /^(Test|Fuzz)(?!\p{Ll})/u;
const PLATFORM =
  /_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|netbsd|openbsd|plan9|solaris|wasip1|windows|386|arm|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$/;

/** Tests of `go test`: functions, examples with output, subtests, and testify's suites. */
export function goTests(root: Syntax, path: string, source: string): Declared[] {
  const functions = parts(root).filter(isFunction);
  const tests: Declared[] = [];
  const file = within(FILE_SCOPE, { marks: fileMarks(root, functions, path, source) });
  const hooks = functions.filter((node) => /^(Setup(Test|Suite)|BeforeTest)$/.test(nameOf(node)));

  const add = (scope: Scope, name: string, at: Syntax, body: Syntax): void => {
    const test = declare(scope, name, at, body);
    tests.push(test);
    const visit = (node: Syntax, inner: Scope): void => {
      const { name: method, args: [title, run, extra] = [] } = (isCall(node) && chainOf(node).at(-1)) || { name: "" };
      if (method === "Run" && title && run && !isString(run) && !extra) {
        if (isString(title)) return add(inner, stringValue(title), node, run);
        test.dynamic = true;
      }
      if (iterated(node)) inner = within(inner, { dynamic: true });
      for (const child of node.children)
        visit(child, reached(child) === false ? within(inner, { marks: markIf(true, "disable", node) }) : inner);
    };
    visit(body, within(scope, { suites: [name] }));
  };

  for (const node of functions) {
    const name = nameOf(node);
    const receiver = receiverOf(node);
    const example = name.startsWith("Example") && /\/\/\s*(unordered )?output:/i.test(node.text);
    if (!(TEST.test(name) || example) || name === "TestMain") continue;
    const setup = hooks.filter((hook) => receiverOf(hook) === receiver);
    add(receiver ? within(file, { suites: [receiver], setup }) : file, name, node, node);
  }
  return tests;
}

function receiverOf(node: Syntax): string {
  let name = "";
  const receiver = field(node, "receiver");
  if (receiver) walk(receiver, (each) => each.type !== "type_identifier" || (name ||= each.text));
  return name;
}

function fileMarks(root: Syntax, functions: Syntax[], path: string, source: string): Mark[] {
  const header = source.slice(0, Math.max(0, source.search(/^package\s/m)));
  const [text, tags = ""] = /^\/\/(?:go:build| ?\+build) (.*)/m.exec(header) ?? [];
  const main = functions.find((node) => nameOf(node) === "TestMain");
  const parameter = nameOf(parts(field(main, "parameters"))[0]);
  const runs = contains(field(main, "body"), (node) => node.type === "identifier" && node.text === parameter);
  const named = { ...root, text: path, line: 1 };
  return [
    ...(text ? markIf(/^ignore\b/.test(tags) || undefined, "disable", { ...named, text }) : []),
    ...markIf(/(^|\/)[_.][^/]*$/.test(path), "disable", named),
    ...markIf(PLATFORM.test(path) && undefined, "disable", named),
    ...(main ? markIf(!runs, "disable", main) : []),
  ];
}
