import type { Script } from "node:vm";
import { machineTime } from "./machine-time.js";

// An `import` of a built-in module runs all of its lazy parts, which takes longer than loading jidoka does.
const { existsSync, mkdirSync, readdirSync, readFileSync, statSync } = process.getBuiltinModule("node:fs");
const { basename, dirname, join } = process.getBuiltinModule("node:path");

/** The code of another build or another Node goes once it is this old. */
const STALE_MS = 7 * 86_400_000;

/** A CommonJS file in the form that `CompiledCode` runs. V8 keeps ASCII at one byte a character, and all else at two. */
export function asScript(code: string): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `(function (exports, require, module, __filename, __dirname) {${code.replace(/[\u0080-\uffff]/g, escape)}\n})`;
}

/**
 * Runs a folder of scripts, and keeps their compiled code between starts. Node's own compile cache needs Node 22,
 * and holds only what is compiled before a file runs, which leaves out nearly every function.
 */
export class CompiledCode {
  readonly exports: unknown;
  readonly #source: string;
  readonly #cache: string;
  readonly #require: NodeJS.Require;
  readonly #files = new Map<string, { script: Script; cached: boolean; module: { exports: unknown } }>();

  constructor(entry: URL, env: NodeJS.ProcessEnv) {
    const file = process.getBuiltinModule("node:url").fileURLToPath(entry);
    const { ino, ctimeMs } = statSync(file);
    const caches = env.XDG_CACHE_HOME || join(process.getBuiltinModule("node:os").homedir(), ".cache");
    this.#source = dirname(file);
    // V8 compares only the length of a source with that of its code.
    this.#cache = join(caches, "jidoka/compiled", `${process.version}-${process.arch}-${ino}-${ctimeMs}`);
    this.#require = process.getBuiltinModule("node:module").createRequire(file);
    this.exports = this.#load(basename(file));
  }

  #load(name: string): unknown {
    const known = this.#files.get(name);
    if (known) return known.module.exports;
    const filename = join(this.#source, name);
    const cachedData = this.#stored(name);
    const script = new (process.getBuiltinModule("node:vm").Script)(readFileSync(filename, "utf8"), {
      filename,
      cachedData,
    });
    const module = { exports: {} };
    this.#files.set(name, { script, module, cached: script.cachedDataRejected === false });
    const require = (id: string): unknown => (id.startsWith("./") ? this.#load(id.slice(2)) : this.#require(id));
    script.runInThisContext()(module.exports, Object.assign(require, this.#require), module, filename, this.#source);
    return module.exports;
  }

  #stored(name: string): Buffer | undefined {
    try {
      return readFileSync(join(this.#cache, name));
    } catch {
      return undefined;
    }
  }

  /** Stores the code of files that had none, and of those that have not yet been used for this `task`. */
  async keep(task: string | undefined): Promise<void> {
    const markOf = (name: string) => join(this.#cache, `${name}.${task}`);
    const files = [...this.#files].filter(([name, { cached }]) => !cached || (task && !existsSync(markOf(name))));
    if (files.length === 0) return;
    try {
      mkdirSync(this.#cache, { recursive: true });
      const { remove, writeAtomically } = await import("./files.js");
      for (const [name, { script }] of files) {
        // V8 does not look for damage, so a power cut must leave none.
        writeAtomically(join(this.#cache, name), script.createCachedData(), { flush: true });
        if (task) writeAtomically(markOf(name), "");
      }
      const others = readdirSync(dirname(this.#cache)).map((name) => join(dirname(this.#cache), name));
      for (const other of others) if (machineTime() - statSync(other).mtimeMs > STALE_MS) remove(other);
    } catch {
      // Without a cache, the next start is only slower.
    }
  }
}
