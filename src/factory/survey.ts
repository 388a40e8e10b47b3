import { type AnyNode, parse, type Program } from "acorn";
import { full } from "acorn-walk";
import { type Bundle, locator } from "../system/bundle.js";

export interface Mention {
  name: string;
  /** `file:line`. */
  place: string;
}

/** What a workflow's text shows before it runs. */
export interface Survey {
  /** The roles that `agent` phases name outright. */
  roles: Mention[];
  /** Some role is worked out while it runs, so it may be any. */
  anyRole: boolean;
  reviews: boolean;
  /** It runs the checks without asking whether there are any. */
  checks: boolean;
  /** What it takes from "jidoka", such as `gates.jsonParses`. */
  imports: Mention[];
}

const textOf = (node: AnyNode | undefined): string | undefined =>
  node?.type === "Literal" && typeof node.value === "string" ? node.value : undefined;

function keyOf(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  return key.type === "Identifier" && !node.computed ? key.name : textOf(key);
}

/** `a.b.c` as its names. */
function chainOf(node: AnyNode): string[] {
  if (node.type === "Identifier") return [node.name];
  return node.type === "MemberExpression" ? [...chainOf(node.object), keyOf(node) ?? ""] : [""];
}

/** The top-level variables. The bundler renames any inner one that would hide them. */
function constantsOf({ body }: Program): Map<string, AnyNode> {
  const declared = body.flatMap((each) => (each.type === "VariableDeclaration" ? each.declarations : []));
  return new Map(declared.flatMap(({ id, init }) => (id.type === "Identifier" && init ? [[id.name, init]] : [])));
}

/** The `role` in an `agent` call's options: its literal, "absent", or "unknown" until the workflow runs. */
function roleIn(given: AnyNode | undefined, constants: Map<string, AnyNode>): AnyNode | "absent" | "unknown" {
  const options = given?.type === "Identifier" ? constants.get(given.name) : given;
  if (options?.type !== "ObjectExpression") return "unknown";
  const others = new Map([...constants].filter(([, value]) => value !== options));
  for (const each of options.properties.toReversed()) {
    const spread = each.type === "SpreadElement" ? roleIn(each.argument, others) : "absent";
    if (spread !== "absent") return spread;
    if (each.type === "Property" && keyOf(each) === "role") return textOf(each.value) ? each.value : "unknown";
  }
  return "absent";
}

export function survey({ code, map }: Bundle): Survey {
  const locate = locator(map);
  const placeOf = ({ loc }: AnyNode) => (loc && locate(loc.start.line - 1, loc.start.column)) ?? "";
  const roles: Mention[] = [];
  const imports: Mention[] = [];
  const keys: string[] = [];
  const chains = new Set<string>();
  const program = parse(code, { ecmaVersion: "latest", locations: true });
  const constants = constantsOf(program);

  full(program, (visited) => {
    const node = visited as AnyNode;
    if (node.type === "ObjectPattern") keys.push(...node.properties.flatMap((each) => keyOf(each) ?? []));
    const role =
      node.type === "CallExpression" && keyOf(node.callee) === "agent" && roleIn(node.arguments[1], constants);
    if (typeof role === "object") roles.push({ name: textOf(role) ?? "", place: placeOf(role) });
    if (node.type !== "MemberExpression" || placeOf(node).includes("node_modules/")) return;
    keys.push(keyOf(node) ?? "");
    const [root = "", ...names] = chainOf(node);
    chains.add([root, ...names].join("."));
    // The name that esbuild gives to what `require("jidoka")` returned.
    const named = names.length === 1 || (names.length === 2 && ["gates", "envelopes"].includes(names[0] ?? ""));
    if (/^import_jidoka\d*$/.test(root) && named && !names.includes(""))
      imports.push({ name: names.join("."), place: placeOf(node) });
  });

  return {
    roles,
    imports,
    anyRole: keys.filter((key) => key === "agent").length > roles.length,
    reviews: keys.filter((key) => key === "review").length > imports.filter(isReviewEnvelope).length,
    checks: (chains.has("run.check") || chains.has("run.checkBase")) && !chains.has("run.checks"),
  };
}

const isReviewEnvelope = ({ name }: Mention) => name === "envelopes.review";
