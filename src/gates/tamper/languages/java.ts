import { argumentsOf, option } from "../calls.js";
import { constant, field, isString, nameOf, ofType, parts, stringValue, type Syntax } from "../syntax.js";
import { declare, FILE_SCOPE, markIf, within, type Declared, type Mark, type Scope } from "./declared.js";

const TEST = /^(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property|\w+Test)$/;
const isClass = ofType("class_declaration interface_declaration record_declaration enum_declaration");

interface Annotation {
  name: string;
  args: Syntax[];
  at: Syntax;
}

/** Tests of JUnit 3, 4 and 5 and TestNG. */
export function javaTests(root: Syntax, _path: string, source: string): Declared[] {
  const tests: Declared[] = [];
  const jupiter = source.includes("org.junit.jupiter");

  const visitClass = (node: Syntax, outer: Scope): void => {
    const own = annotationsOf(node);
    const members = parts(field(node, "body"));
    const methods = new Map(members.map((member) => [nameOf(member), member]));
    const setup = members.filter((member) => nameOf(member) === "setUp" || has(annotationsOf(member), /^Before/));
    const inner = outer.suites.length > 0 && node.type === "class_declaration" && !hasModifier(node, "static");
    const marks = [...own.flatMap(marksOf), ...markIf(jupiter && inner && !has(own, /^Nested$/), "disable", node)];
    const scope = within(outer, { suites: [nameOf(node)], setup, marks });
    for (const member of members) {
      if (isClass(member)) visitClass(member, scope);
      if (member.type !== "method_declaration") continue;
      const annotations = annotationsOf(member);
      // JUnit 3 goes by the name, and TestNG by an annotation on the class.
      const byName = !jupiter && !/org\.junit\.Test\b/.test(source.slice(0, 5000)) && field(node, "superclass");
      const implied =
        hasModifier(member, "public") &&
        field(member, "type")?.text === "void" &&
        !has(annotations, /^(Before|After|DataProvider)/) &&
        (has(own, /^Test$/) || (byName && nameOf(member).startsWith("test")));
      if (!implied && !annotations.some(({ name }) => TEST.test(name) && !/^(Before|After)/.test(name))) continue;
      const hidden = hasModifier(member, "private") || hasModifier(member, "static");
      const test = within(scope, {
        marks: [...annotations.flatMap(marksOf), ...markIf(hidden, "disable", member)],
        tables: annotations.flatMap((each) => tablesOf(each, methods, nameOf(member))),
        dynamic: has(annotations, /^(Parameterized|Repeated)Test$|^Test(Factory|Template)$/),
      });
      tests.push(declare(test, nameOf(member), field(member, "name") ?? member, member));
    }
  };

  const visit = (node: Syntax): void => {
    if (isClass(node)) visitClass(node, FILE_SCOPE);
    else node.children.forEach(visit);
  };
  visit(root);
  return tests;
}

const modifiersOf = (node: Syntax): Syntax[] => node.children.find((each) => each.type === "modifiers")?.children ?? [];

const hasModifier = (node: Syntax, word: string): boolean => modifiersOf(node).some((each) => each.type === word);

const has = (annotations: Annotation[], name: RegExp): boolean => annotations.some((each) => name.test(each.name));

const annotationsOf = (node: Syntax): Annotation[] =>
  modifiersOf(node)
    .filter((each) => each.named)
    .map((at) => ({ name: nameOf(at).replace(/.*\./, ""), args: argumentsOf(field(at, "arguments")), at }));

function marksOf({ name, args, at }: Annotation): Mark[] {
  if (name === "Disabled" || name === "Ignore") return markIf(true, "disable", at);
  if (/^(Disabled|Enabled)(On|If|For|In)/.test(name)) return markIf(undefined, "disable", at);
  if (name === "ExpectedToFail") return markIf(true, "expect-failure", at);
  if (name !== "Test") return [];
  const off = [/^enabled$/, /^invocationCount$/].some((key) => constant(option(args, key)) === false);
  const thrown = option(args, /^expected(Exceptions)?$/);
  const stop = /Assertion|Throwable/.test(thrown?.text ?? "") ? "expect-failure" : "expect-throw";
  return [...markIf(off, "disable", at), ...markIf(thrown !== undefined, stop, at)];
}

function tablesOf({ name, args }: Annotation, methods: Map<string, Syntax>, test: string): Syntax[] {
  const provider = name === "MethodSource" ? args[0] : option(args, /^dataProvider$/);
  if (provider || name === "MethodSource") {
    const method = methods.get(provider && isString(provider) ? stringValue(provider) : test);
    return method ? [method] : [];
  }
  if (!name.endsWith("Source")) return [];
  return args.map((arg) => field(arg, "value") ?? arg).slice(0, 1);
}
