import { spawn } from "node:child_process";
import { delimiter, isAbsolute } from "node:path";
import { codeOf, JidokaError } from "../core/errors.js";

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

export interface GitOptions {
  input?: string | Uint8Array;
  env?: NodeJS.ProcessEnv;
  /** Output past this many bytes is not read. */
  limit?: number;
  /** In a process group of its own, so that it finishes whatever signal ours gets. */
  detached?: boolean;
}

/** The `git` program, bound to one folder. */
export class Git {
  readonly #env: NodeJS.ProcessEnv;
  readonly #flags: string[];

  constructor(
    readonly cwd: string,
    env: NodeJS.ProcessEnv,
    own: { env?: NodeJS.ProcessEnv; settings?: string[] } = {},
  ) {
    const inherited = Object.entries(env).filter(([name]) => !LOCATING.test(name));
    const fixed = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", GIT_NO_REPLACE_OBJECTS: "1" };
    // A relative entry, such as ./node_modules/.bin, would find an agent's program in a workspace.
    const PATH = env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter);
    this.#env = { ...Object.fromEntries(inherited), PATH, ...fixed, ...own.env };
    this.#flags = [...SETTINGS, ...(own.settings ?? [])].flatMap((setting) => ["-c", setting]);
  }

  bytes(args: string[], { input, env, limit = Infinity, detached }: GitOptions = {}): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const child = spawn("git", [...this.#flags, ...args], {
        cwd: this.cwd,
        detached,
        env: env ? { ...this.#env, ...env } : this.#env,
        stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
      });
      const chunks: Buffer[] = [];
      let length = 0;
      let stderr = "";
      child.stdout?.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        if (length > limit) child.stdout?.destroy();
      });
      child.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-4000)));
      // Git's exit says why it stopped reading.
      child.stdin?.on("error", () => {}).end(input);
      child.on("error", (error) => reject(codeOf(error) === "ENOENT" ? this.#missing() : error));
      child.on("close", (code) => {
        const stdout = Buffer.concat(chunks);
        if (code === 0 || length > limit) resolve(stdout);
        else reject(new GitError(args, code, stderr, stdout));
      });
    });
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
