import type { Parser, TreeCursor } from "web-tree-sitter";
import { requireDependency } from "../../system/package.js";
import { isNumber, isString, type Syntax } from "./syntax.js";
import type { Language } from "./test-files.js";

/** Nodes below this depth are hung on their ancestor at it, so that recursion over a tree is safe. */
const MAX_DEPTH = 250;
const IGNORED = /comment$|^line_continuation$/;

const isLeaf = (node: Syntax): boolean => node.type === "identifier" || isString(node) || isNumber(node);

export interface Parsed {
  root: Syntax;
  /** Where the grammar gave up. */
  errors: Syntax[];
}

let runtime: Promise<typeof import("web-tree-sitter")> | undefined;
const parsers = new Map<string, Promise<Parser>>();

async function loadParser(grammar: string): Promise<Parser> {
  runtime ??= import("web-tree-sitter").then(async (module) => (await module.Parser.init(), module));
  const { Parser, Language } = await runtime;
  const file = requireDependency.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`);
  return new Parser().setLanguage(await Language.load(file));
}

function grammarFor(path: string, language: Language): string {
  if (/\.[cm]?ts$/.test(path)) return "typescript";
  return path.endsWith(".tsx") ? "tsx" : language;
}

export async function parse(path: string, language: Language, source: string): Promise<Parsed> {
  const grammar = grammarFor(path, language);
  const parser = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, parser);
  const tree = (await parser).parse(source);
  if (!tree) throw new Error(`The ${grammar} parser has no grammar.`);
  const cursor = tree.walk();
  try {
    return copyTree(cursor, source, tree.rootNode.hasError);
  } finally {
    cursor.delete();
    tree.delete();
  }
}

/** Copies the tree out of WebAssembly once, since every look at a node there is a slow call. */
function copyTree(cursor: TreeCursor, source: string, hasError: boolean): Parsed {
  const errors: Syntax[] = [];
  const kinds = new Map<number, { type: string; named: boolean; ignored: boolean }>();
  let line = 1;
  let lineEnd = source.indexOf("\n");

  const read = (parent?: Syntax): Syntax | undefined => {
    const id = cursor.nodeTypeId;
    let kind = kinds.get(id);
    if (!kind) {
      const type = cursor.nodeType;
      kinds.set(id, (kind = { type, named: cursor.nodeIsNamed, ignored: IGNORED.test(type) }));
    }
    if (kind.ignored) return undefined;
    const { type, named } = kind;
    const node: Syntax = { type, named, text: type, line, role: null, parent, children: [] };
    if (named) {
      const start = cursor.startIndex;
      for (; lineEnd !== -1 && lineEnd < start; line++) lineEnd = source.indexOf("\n", lineEnd + 1);
      node.text = source.slice(start, cursor.endIndex);
      node.line = line;
      node.role = cursor.currentFieldName;
    }
    if (hasError && (type === "ERROR" || cursor.nodeIsMissing)) errors.push(node);
    parent?.children.push(node);
    return node;
  };

  const root = read() as Syntax;
  const open: Syntax[] = [];
  let node: Syntax | undefined = root;
  for (;;) {
    if (node?.named && !isLeaf(node) && cursor.gotoFirstChild()) {
      // Its words go to the ancestor one by one, so it must not repeat them.
      if (open.push(node) > MAX_DEPTH) node.text = "";
    } else {
      while (!cursor.gotoNextSibling()) {
        if (!cursor.gotoParent()) return { root, errors };
        open.pop();
      }
    }
    node = read(open[Math.min(open.length, MAX_DEPTH) - 1]);
  }
}
