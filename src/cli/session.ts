import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { homeApart } from "../config/folders.js";
import { explain, JidokaError } from "../core/errors.js";
import { Redactor } from "../core/redact.js";
import { secretsIn } from "../core/secret-values.js";
import { EXIT_BAD_INPUT, settle } from "../core/result.js";
import type { Factory } from "../factory/factory.js";
import { isDiskFull } from "../phases/stops.js";
import { Repository } from "../workspace/repository.js";
import { inert, Terminal } from "./terminal.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const EXIT_INTERRUPTED = settle({ status: "interrupted" }).exitCode;

/** One command's surroundings. Results go to `out`, and progress to `err`. */
export class Session {
  readonly env = { ...process.env };
  readonly cwd: string;
  readonly out = new Terminal(process.stdout, this.env);
  readonly err = new Terminal(process.stderr, this.env);
  readonly #interruption = new AbortController();
  /** Fires at the first Ctrl-C. A second one skips the clean-up. */
  readonly signal = this.#interruption.signal;
  /** Goes beside `error` in a failure's JSON. */
  errorFields: (error: unknown) => object = () => ({});
  #factory: Promise<Factory> | undefined;
  #repository: Promise<Repository> | undefined;

  constructor(
    folder: string,
    readonly json: boolean,
  ) {
    this.cwd = resolve(folder);
    setMaxListeners(0, this.signal);
    // So that nothing inherits it which is started without an environment of its own, as by a workflow.
    delete process.env.JIDOKA_DATABASE_URL;
  }

  /** For what only pretends, and so has no place in a shared database. Call it while no factory is open. */
  keepToThisMachine(): boolean {
    const shared = Boolean(this.env.JIDOKA_DATABASE_URL);
    Object.assign(this.env, homeApart(this.env));
    this.#factory = undefined;
    return shared;
  }

  factory(): Promise<Factory> {
    return (this.#factory ??= this.#openFactory());
  }

  repository(): Promise<Repository> {
    return (this.#repository ??= this.#openRepository());
  }

  async #openFactory(): Promise<Factory> {
    const factory = await (await import("../factory/factory.js")).openFactory(this.env);
    if (!factory.fleet) return factory;
    (await import("../fleet/clock.js")).keepDatabaseTime(factory.fleet.lease);
    factory.fleet.visited = this.cwd;
    return factory;
  }

  async #openRepository(): Promise<Repository> {
    if (!this.env.JIDOKA_DATABASE_URL) return Repository.open(this.cwd, this.env);
    return (await import("../factory/repositories.js")).visitCheckout(await this.factory(), this.cwd);
  }

  /** The command's result: the document with `--json`, and otherwise the lines. */
  print(document: unknown, lines: () => string[]): void {
    if (this.json) this.out.line(JSON.stringify(document, null, 2));
    else for (const line of lines()) this.out.line(line);
  }

  async attend(action: (session: Session) => Promise<number | undefined>): Promise<number> {
    const interrupt = () => (this.signal.aborted ? process.exit(EXIT_INTERRUPTED) : this.#interruption.abort());
    for (const name of SIGNALS) process.on(name, interrupt);
    try {
      return (await action(this)) ?? 0;
    } catch (error) {
      return this.#fail(error);
    } finally {
      await this.#factory?.then((factory) => factory[Symbol.asyncDispose]()).catch(() => {});
      for (const name of SIGNALS) process.off(name, interrupt);
    }
  }

  #fail(error: unknown): number {
    const passing = this.signal.aborted ? "interrupted" : isDiskFull(error) ? "disk_full" : undefined;
    const code = passing ?? (error instanceof JidokaError ? error.code : "internal");
    const detail = code === "internal" && error instanceof Error ? `${error.stack}` : explain(error);
    const message = new Redactor(secretsIn(this.env)).text(code === "interrupted" ? "Interrupted." : detail);
    if (this.json) this.print({ ...this.errorFields(error), error: { code, message } }, () => []);
    this.err.line(`${this.err.paint("red", "jidoka:")} ${inert(message)}`);
    return passing ? EXIT_INTERRUPTED : EXIT_BAD_INPUT;
  }
}
