import { closeSync, fstatSync, readdirSync, readFileSync, writeSync } from "node:fs";
import { quote } from "shell-quote";
import type { Request } from "../agents/translator.js";
import { patternsOf } from "../core/globs.js";
import { packageFile } from "../system/package.js";
import type { Home } from "./home.js";

const FOLDER = ".jidoka/hooks";

/** The pre-tool hook of one call: a copy of assets/hooks in the home, with the role's rules beside it. */
export class WriteHook implements Disposable {
  readonly request: NonNullable<Request["hook"]>;
  /** Empty, until one byte says that the context is nearly full. The hook adds a byte for each refusal. */
  readonly #flag: number;
  #raised = false;

  constructor(home: Home, writes: string[], paths: Request["paths"]) {
    const assets = packageFile("assets/hooks");
    for (const name of readdirSync(assets)) home.write(`${FOLDER}/${name}`, readFileSync(`${assets}/${name}`, "utf8"));
    // The hook has no library, so it gets the globs as regular expressions.
    const [allowed, excepted] = patternsOf(writes).map((patterns) => patterns.map(({ source }) => source));
    home.write(`${FOLDER}/rules.json`, JSON.stringify({ ...paths, writes, allowed, excepted }));
    this.#flag = home.create(`${FOLDER}/context-full`);
    const folder = `${paths.home}/${FOLDER}`;
    const judge = quote([process.execPath, `${folder}/pre-tool.mjs`]);
    // A role that may write anything has no need to start Node for each write until its context is nearly full.
    const whenFull = `if [ -s ${quote([`${folder}/context-full`])} ]; then ${judge}; else cat >/dev/null; fi`;
    this.request = { folder, command: writes.join() === "**" ? whenFull : judge };
  }

  /** From now on the hook refuses writes in the workspace, and asks for a checkpoint. */
  closeWorkspace(): void {
    if (!this.#raised) writeSync(this.#flag, "!");
    this.#raised = true;
  }

  get askedForCheckpoint(): boolean {
    return this.#raised && fstatSync(this.#flag).size > 1;
  }

  [Symbol.dispose](): void {
    closeSync(this.#flag);
  }
}
