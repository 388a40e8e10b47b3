import { randomUUID } from "node:crypto";
import { delimiter, isAbsolute } from "node:path";
import { codeOf, JidokaError } from "../core/errors.js";
import { Coprocess } from "../system/coprocess.js";
import { refuseIfDiskFull, speaksOfFailedWrite } from "../system/disk.js";
import { NOT_FOUND, type Program, runProgram } from "../system/run-program.js";

/** Variables through which a caller, such as a git hook, would point our commands at another repository. */
const LOCATING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|PREFIX|NAMESPACE|\w+_PATHSPECS)$/;

/** No hook or monitor runs, nothing is packed behind the user's back, and what is written survives a power cut. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "core.fsync=loose-object,reference",
  "core.fsyncMethod=batch",
];

export class GitError extends JidokaError {
  constructor(
    args: string[],
    readonly exitCode: number | null,
    readonly stderr: string,
    readonly stdout: Buffer,
  ) {
    super("git_failed", { message: `git ${args[0]} failed: ${stderr.trim() || `exit ${exitCode}`}` });
  }
}

export interface GitOptions extends Pick<Program, "input" | "limit" | "detached" | "fence"> {
  env?: NodeJS.ProcessEnv;
}

/** The `git` program, bound to one folder. */
export class Git {
  readonly #env: NodeJS.ProcessEnv;
  readonly #own: NodeJS.ProcessEnv | undefined;
  readonly #flags: string[];
  #reader: Coprocess | undefined;
  #lastRead: Promise<unknown> = Promise.resolve();

  constructor(
    readonly cwd: string,
    env: NodeJS.ProcessEnv,
    own: { env?: NodeJS.ProcessEnv; settings?: string[] } = {},
  ) {
    const inherited = Object.entries(env).filter(([name]) => !LOCATING.test(name));
    const fixed = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", GIT_NO_REPLACE_OBJECTS: "1" };
    // A relative entry, such as ./node_modules/.bin, would find an agent's program in a workspace.
    const PATH = env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter) || undefined;
    this.#env = { ...Object.fromEntries(inherited), PATH, ...fixed };
    this.#own = own.env;
    this.#flags = [...SETTINGS, ...(own.settings ?? [])].flatMap((setting) => ["-c", setting]);
  }

  async bytes(args: string[], { env, ...options }: GitOptions = {}): Promise<Buffer> {
    const setting = { cwd: this.cwd, env: this.#env, more: { ...this.#own, ...env } };
    const { status, stdout, stderr } = await runProgram({
      argv: ["git", ...this.#flags, ...args],
      ...setting,
      ...options,
    });
    if (status === 0 || stdout.length > (options.limit ?? Infinity)) return stdout;
    if (speaksOfFailedWrite(stderr))
      for (const folder of [this.cwd, this.#own?.GIT_OBJECT_DIRECTORY]) if (folder) refuseIfDiskFull(folder, stderr);
    throw status === NOT_FOUND ? this.#missing() : new GitError(args, status, stderr, stdout);
  }

  /** What `cat-file --batch` says of these names. One git stays to answer them all. */
  objects(names: string[], limit?: number): Promise<Buffer> {
    const read = this.#lastRead.then(() => this.#read(names, limit));
    this.#lastRead = read.then(
      () => {},
      () => {},
    );
    return read;
  }

  async #read(names: string[], limit = Infinity): Promise<Buffer> {
    const args = ["cat-file", "--batch"];
    // Out of Ctrl-C's reach, since files are saved after that.
    const setting = { cwd: this.cwd, env: { ...this.#env, ...this.#own }, detached: true };
    if (!this.#reader?.usable) this.#reader = new Coprocess({ argv: ["git", ...this.#flags, ...args], ...setting });
    // No ref can have this name, so git looks for none.
    const last = `${randomUUID()}?`;
    // A name with a line break would put every later answer out of step.
    const text = [...names.map((name) => name.replace(/[\r\n\0]/g, "?")), last, ""].join("\n");
    const asked = this.#reader.ask({ text, ends: { stdout: `${last} missing\n` }, limit });
    const { whole, stdout, stderr } = await asked.catch((error: unknown) => {
      throw codeOf(error) === "ENOENT" ? this.#missing() : error;
    });
    if (whole || stdout.length > limit) return stdout;
    throw new GitError(args, null, stderr, stdout);
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, "");
  }

  /** Undefined where git says no. */
  async maybe(args: string[], options?: GitOptions): Promise<string | undefined> {
    return this.text(args, options).catch((error: unknown) => {
      // Death by a signal is no answer.
      if (error instanceof GitError && error.exitCode !== null) return undefined;
      throw error;
    });
  }

  /** The fields of `-z` output. Latin-1 keeps every byte of a name that is not UTF-8. */
  async fields(args: string[], encoding: "utf8" | "latin1" = "utf8"): Promise<string[]> {
    return (await this.bytes(args)).toString(encoding).split("\0").slice(0, -1);
  }

  #missing(): JidokaError {
    const message = `Cannot run git in ${this.cwd}: git is not installed, or that folder is gone.`;
    return new JidokaError("no_git", { message, next: "Install git 2.38 or later, or restore the folder." });
  }
}
