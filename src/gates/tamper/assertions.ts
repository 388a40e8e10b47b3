import { chainOf, dotted, isCall, isChain, option, type Link } from "./calls.js";
import { constant, contains, field, isBlock, isBranch, isFunction, isNumber, isString } from "./syntax.js";
import { isThrow, ofType, parts, spelling, tokens, unwrap, type Syntax } from "./syntax.js";
import type { Language } from "./test-files.js";

/** How much an assertion pins down: nothing, that a thing exists or differs, a property of it, or its value. */
export type Strength = 0 | 1 | 2 | 3;

export interface Assertion {
  strength: Strength;
  tolerance: number;
  /** What it compares. */
  operands: Syntax[];
}

const ASSERTS =
  /^(_?assert|debug_assert|prop_assert|expect($|[A-Z_])|should$|verify(No\w+|Zero\w+)?$|(raises|warns|deprecated_call)$)/;
const CONTEXT_ASSERTS =
  /^(t|st|tt|q|assert)\.(is|not|true|false|truthy|falsy|ok|notOk|(not)?(deep|strict|loose)*(equals?|same)|like|throws\w*|notThrows\w*|doesNot\w+|regex|notRegex|match\w*|snapshot|error|ifError|rejects|resolves|pass)$/i;
const BARE_ASSERTS = /^(ok|(not)?(deep)?(strict)?equal|throws|rejects)$/i;
const GO_ASSERTS =
  /^(require|is|qt|c|s|suite|a|r|req)\.(Require\.|Assert\.)?(Not|No)?(Equal|Error|Err|Nil|True|False|Len|Contains|Empty|Zero|Panics|InDelta|InEpsilon|Greater|Less|Same|ElementsMatch|Regexp|JSONEq|IsType|Eventually|Check|Assert)|^(Expect|Ω|require)\./;
const GO_FAILS = /^(t|tb|b|f|tt|st|\w+\.T|\w+\.t)\.(Error|Fatal|Fail|FailNow)f?$/;
const FAILS = /^((self|pytest|assert|Assert|Assertions|t|expect|require)\.)?(fail|Fail|FailNow|panic|unreachable)$/;
const isAssertStatement = ofType("assert_statement");

/** A call or statement that fails the test whenever it is reached. */
function isFailure(node: Syntax): boolean {
  if (isThrow(node)) return !/Skip|Abort/.test(node.text.slice(0, 60));
  if (!isCall(node)) return false;
  const name = dotted(chainOf(node));
  return GO_FAILS.test(name) || FAILS.test(name);
}

function failsAtOnce(node: Syntax | undefined): boolean {
  if (!node) return false;
  return isBlock(node) ? parts(node).some(failsAtOnce) : isFailure(unwrap(node));
}

/** `if (wrong) fail()`, which is how Go asserts. */
export const isGuardedFailure = (node: Syntax): boolean => isBranch(node) && failsAtOnce(field(node, "consequence"));

export function assertionAt(node: Syntax, language: Language): Assertion | undefined {
  if (isGuardedFailure(node)) return ofCondition(field(node, "condition") ?? node, false);
  if (isAssertStatement(node)) return ofCondition(parts(node)[0] ?? node, true);
  if (!isChain(node)) return undefined;
  if (isFailure(node)) return { strength: 2, tolerance: 0, operands: [] };
  const chain = chainOf(node);
  const name = dotted(chain);
  // In Rust `.expect("…")` unwraps, and a name that is not called asserts nothing.
  const start = chain.findIndex((link) => ASSERTS.test(link.name) && (language !== "rust" || link.name !== "expect"));
  const known = language === "go" ? GO_ASSERTS.test(name) : CONTEXT_ASSERTS.test(name) || BARE_ASSERTS.test(name);
  if (start === -1 && !known) return undefined;
  const links = chain.slice(Math.max(start, 0));
  if (!links.some((link) => link.args) && links[0]?.name !== "should") return undefined;
  return ofChain(links, language, start > 0 && /^(should|expect)$/.test(links[0]?.name ?? ""));
}

/** The inside of a Rust macro call is not parsed, so assertions there can only be counted. */
export const assertionsAmongTokens = (node: Syntax): number =>
  node.type === "token_tree" ? node.children.filter((each) => /^(prop_|debug_)?assert\w*$/.test(each.text)).length : 0;

const LOOSE =
  /toBeDefined|Not_?(Null|None|Nil|Empty|Zero|Equal|Same|DeepEqual|StrictEqual)|\.not(\.|$)|_ne$|\.exist$|InstanceOf|IsInstance|TypeOf|IsType/i;
const PARTIAL =
  /contain|include|match(?!.*snapshot)|regex|greater|less|above|below|throw|raises|rejects|panic|error|true|false|truthy|falsy|\bok$|null|none|nil|undefined|called$|(assert|assertNot)In$|startsWith|endsWith|like$|^assert$/i;
const TRUTH = /(^|\.)(assert|debug_assert|ok|assertTrue|assert_|True|true|truthy|isTrue|toBeTruthy)$/;
const isPlainValue = (node: Syntax) =>
  tokens(node).every((word) => /^("|[-+*/\d[\]:.]|(true|false|null|none|nil)$)/i.test(word));

function ofChain(links: Link[], language: Language, onReceiver: boolean): Assertion {
  const name = dotted(links);
  let operands = links.flatMap((link) => link.args ?? []);
  if (language === "go" && /^(t|\w+\.T\(\))$/.test(operands[0]?.text ?? "")) operands = operands.slice(1);
  const [first, second] = operands;
  const none: Assertion = { strength: 0, tolerance: 0, operands };
  const unfinished =
    links.length === 1 || (links.length === 2 && /^to[A-Z]/.test(links[1]?.name ?? "") && !links[1]?.args);
  if (!onReceiver && unfinished && /^(expect|assertThat)\b/.test(name) && links[0]?.args?.length === 1) return none;
  if (/\.pass$|^expect\.(assertions|hasAssertions|extend)$/.test(name)) return none;
  const handler = links.at(-1)?.name === "catch" ? links.at(-1)?.args?.[0] : undefined;
  if (isFunction(handler) && tokens(field(handler, "body")).length === 0) return none;
  // JUnit 4 puts the message first.
  const subject = first && second && isString(first) && language === "java" ? second : first;
  if (subject && TRUTH.test(name)) return ofCondition(subject, true);
  const standard = /^(expect|assertThat|assert|t)\.|(^|\.)assert_?(eq|equals?|same|false|notnull|isnotnone)$/i.test(
    name,
  );
  if (!onReceiver && standard && first && !/expect\.to\w+$|assert\.\w*fail/i.test(name.replace(/^expect\.to/, ""))) {
    const same = second !== undefined && spelling(first) === spelling(second) && !LOOSE.test(name);
    const fixed =
      operands.every(isPlainValue) &&
      (second
        ? same || operands.some((each) => /binary/.test(each.type))
        : /true|false|truthy|falsy|defined|null|none/i.test(name));
    if (fixed || (same && /equal|eq$|toBe$|same|\.is$/i.test(name))) return none;
  }
  const anything = operands.some((each) => /^(typeof |expect\.any(thing)?\(|(mock\.)?ANY$)/.test(each.text));
  const vague = !second && /toThrow(Error)?$/.test(name);
  const broad = /raises|throws/i.test(name) && /^(Base)?(Exception|Throwable)(\.class)?$/.test(first?.text ?? "");
  const boolean = operands.some((each) => /^(true|false|null|none|nil|undefined)$/i.test(each.text));
  const loose = LOOSE.test(name) || anything || vague || broad;
  const strength = loose ? 1 : PARTIAL.test(name) || boolean ? 2 : 3;
  return { strength, tolerance: toleranceOf(links.at(-1), operands), operands };
}

/** An assertion that passes when the condition has the given value. */
function ofCondition(condition: Syntax, passes: boolean): Assertion {
  const node = unwrap(condition);
  const words = tokens(node);
  const at = words.findIndex((word) => /^([!=]==?|is|is not)$/.test(word));
  const [left, right] = [words.slice(0, at).join(" "), words.slice(at + 1).join(" ")];
  const operands = at !== -1 && node.type !== "tokens" ? parts(node) : [node];
  const tolerance = toleranceOf(undefined, [node]);
  const result = (strength: Strength): Assertion => ({ strength, tolerance, operands });
  const joined = words.filter((word) => !word.startsWith('"')).join(" ");
  if (constant(node) === passes || (passes && /(\|\||or) true$|^true (\|\||or)/i.test(joined))) return result(0);
  if (node.type === "tuple") return result(0);
  if (passes && / (\|\||or) /.test(joined)) return result(1);
  if (at === -1) return result(/\b(equals|\w*Equal|eq)\b/.test(joined) ? 3 : /instance/.test(joined) ? 1 : 2);
  const equal = !/^!|not/.test(words[at] ?? "") === passes;
  if (equal && left === right) return result(0);
  if (/^(true|false)$/i.test(right)) return result(2);
  return result(!equal ? 1 : /^(null|none|nil|undefined)$/i.test(right) ? 2 : 3);
}

const numberIn = (node: Syntax | undefined): number | undefined =>
  node && isNumber(node) ? Number(spelling(node)) : undefined;

/** How far a value may be off and still pass. */
function toleranceOf(matcher: Link | undefined, operands: Syntax[]): number {
  let found = matcher ? toleranceIn(matcher) : undefined;
  for (const operand of operands) {
    contains(operand, (node) => {
      if (isCall(node)) found ??= toleranceIn(chainOf(node).at(-1) ?? { name: "" });
      return found !== undefined;
    });
    if (isFunction(operand) || !/abs\b/i.test(operand.text || spelling(operand))) continue;
    const bound = /\babs\b.* [<>]=? ([\d.e-]+)$/i.exec(spelling(operand).slice(-500));
    if (bound) found ??= Number(bound[1]);
  }
  return found ?? 0;
}

function toleranceIn({ name, args = [] }: Link): number | undefined {
  if (name === "toBeCloseTo") return 10 ** -(numberIn(args[1]) ?? 2);
  if (/^(approx|isclose|assert_?allclose|allclose|assertAlmostEqual)$/.test(name)) {
    const given = [/^(abs|abs_tol|atol|delta)$/, /^(rel|rel_tol|rtol)$/].map((key) => numberIn(option(args, key)) ?? 0);
    const places = numberIn(option(args, /^places$/) ?? (name === "assertAlmostEqual" ? args[2] : undefined));
    return Math.max(...given) || (name === "approx" && numberIn(args[1])) || 10 ** -(places ?? 7);
  }
  if (/^(closeTo|approximately|within|offset|isWithin|InDelta|InEpsilon)$/.test(name)) return numberIn(args.at(-1));
  return /^assert(Array)?Equals$/.test(name) && !isString(args[0] as Syntax) ? numberIn(args[2]) : undefined;
}
