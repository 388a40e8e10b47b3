import { finding, type Finding } from "../../core/findings.js";
import type { SourceFile } from "./inventory.js";
import { parse, type Parsed } from "./parse.js";
import { spelling, walk } from "./syntax.js";
import { isTestSupport, type Language } from "./test-files.js";

export interface ChangedFile {
  path: string;
  before: Uint8Array | null;
  after: Uint8Array | null;
}

export interface Versions {
  before?: SourceFile;
  after?: SourceFile;
  finding?: Finding;
  unread?: string;
}

const MAX_BYTES = 2 * 1024 * 1024;

function whyUnreadable(bytes: Uint8Array | null): string | undefined {
  if (bytes && bytes.length > MAX_BYTES) return "it is larger than 2 MiB";
  // One NUL in a string literal does not make a file binary.
  const start = bytes?.subarray(0, 8000) ?? new Uint8Array();
  return start.filter((byte) => byte === 0).length * 500 > start.length ? "it is binary" : undefined;
}

const decode = (bytes: Uint8Array): string =>
  new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").replaceAll("\0", "\ufffd");

/** Parses both versions of a file, or says why its tests cannot be read. */
export async function readVersions({ path, before, after }: ChangedFile, language: Language): Promise<Versions> {
  const [oldProblem, newProblem] = [whyUnreadable(before), whyUnreadable(after)];
  const oldText = before && !oldProblem ? decode(before) : undefined;
  const newText = after && !newProblem ? decode(after) : undefined;
  const holdsTests =
    language !== "rust" ||
    isTestSupport(path) ||
    [oldText, newText].some((text) => /test\w{0,80}\s*[\](!]/.test(text ?? ""));
  const fault = (key: string, message: string, line?: number, blocking = true) =>
    finding({ gate: "tamper", path, key, message: `Test file ${path} ${message}`, line, blocking });

  if (newProblem) {
    const lost = oldText !== undefined && holdsTests;
    return {
      unread: newProblem,
      finding: lost ? fault("unreadable", `can no longer be read: ${newProblem}`) : undefined,
    };
  }
  if (oldProblem && !after && holdsTests)
    return {
      unread: oldProblem,
      finding: fault("deleted", `was deleted, and its tests cannot be named: ${oldProblem}`),
    };
  if (!holdsTests) return { unread: oldProblem };

  const read = async (source: string | undefined) =>
    source === undefined ? undefined : { path, language, source, ...(await parse(path, language, source)) };
  const [old, next] = [await read(oldText), await read(newText)];
  const broken = next && (await breakage(old, next));
  if (broken?.certain) return { finding: fault("unparsed", `does not parse (line ${broken.line})`, broken.line) };
  const doubt =
    broken && fault("partly-parsed", `has syntax that could not be read (line ${broken.line})`, broken.line, false);
  return { before: old, after: next, unread: oldProblem && `on the base ${oldProblem}`, finding: doubt };
}

type Version = SourceFile & Parsed;

/** A syntax error that the change brought. The grammars lag behind their languages, so theirs is not the last word. */
async function breakage(
  old: Version | undefined,
  next: Version,
): Promise<{ line: number; certain: boolean } | undefined> {
  const known = new Set(old?.errors.map(spelling));
  const error = next.errors.find((each) => !known.has(spelling(each))) ?? next.errors[old?.errors.length ?? 0];
  if (!error) return undefined;
  const torn = isTorn(next) && !(old && isTorn(old));
  if (next.language === "javascript") {
    if (await compiles(next)) return undefined;
    if (torn || !old || (await compiles(old)))
      return { line: error.line, certain: torn || !next.source.includes("@flow") };
    return undefined;
  }
  return torn || next.errors.length > (old?.errors.length ?? 0) ? { line: error.line, certain: torn } : undefined;
}

/** Brackets that do not pair up, an open string or a conflict marker: wrong in every version of every language. */
function isTorn({ root, errors, source }: Version): boolean {
  if (errors.length === 0) return false;
  let open = 0;
  walk(root, ({ named, type }) => {
    if (!named && /^[$#]?[([{]$/.test(type)) open++;
    if (!named && /^[)\]}]$/.test(type)) open--;
  });
  const stray = errors.some((error) =>
    error.named ? error.children.some((each) => /^(["`]|string_start)$/.test(each.type)) : /^[)\]}"]$/.test(error.type),
  );
  return open !== 0 || stray || /^(<{7}|>{7}) /m.test(source);
}

async function compiles({ path, source }: Version): Promise<boolean> {
  const { transform } = await import("esbuild");
  const loader = /\.[cm]?ts$/.test(path) ? "ts" : "tsx";
  const options = {
    loader,
    logLevel: "silent",
    tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
  } as const;
  return transform(source, options).then(
    () => true,
    () => false,
  );
}
