import { statSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomically } from "../../system/files.js";
import { lock } from "../../system/lock.js";
import { isGreen, type Outcome } from "./outcome.js";

/** A failure may be the machine's, such as a missing program, so it is not believed for long. */
const RED_LASTS_MS = 60 * 60_000;

/** The outcomes of checks on whole trees, kept on disk by a key of tree and settings. */
export class Outcomes {
  constructor(private readonly folder: string) {}

  find(key: string): Outcome | undefined {
    const file = join(this.folder, `${key}.json`);
    try {
      const outcome = JSON.parse(readText(file) ?? "") as Outcome;
      return isGreen(outcome) || Date.now() - statSync(file).mtimeMs < RED_LASTS_MS ? outcome : undefined;
    } catch {
      // Missing, or torn by a power cut: it is worked out again.
      return undefined;
    }
  }

  keep(key: string, { exitCode, timedOut, output, report }: Outcome): void {
    writeAtomically(join(this.folder, `${key}.json`), JSON.stringify({ exitCode, timedOut, output, report }));
  }

  /** Parallel runs on one base wait for the first of them. */
  async once(key: string, signal: AbortSignal, run: () => Promise<Outcome>): Promise<Outcome> {
    const known = this.find(key);
    if (known) return known;
    using _running = await lock(join(this.folder, `${key}.lock`), signal);
    const meanwhile = this.find(key);
    if (meanwhile) return meanwhile;
    const outcome = await run();
    this.keep(key, outcome);
    return outcome;
  }
}
