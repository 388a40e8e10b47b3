import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readText, remove, writeAtomically } from "../../system/files.js";
import { lock } from "../../system/lock.js";
import { machineTime } from "../../system/machine-time.js";
import { cannotStart, isGreen, type Outcome } from "./outcome.js";

/** A failure may be the machine's, such as a full disk, so it is not believed for long. */
const RED_LASTS_MS = 60 * 60_000;
const MOST_KEPT = 100;

/** The outcomes of checks on whole trees, kept on disk by a key of tree and settings. */
export class Outcomes {
  constructor(
    private readonly folder: string,
    private readonly locks: string,
  ) {}

  find(key: string): Outcome | undefined {
    const file = join(this.folder, `${key}.json`);
    try {
      const outcome = JSON.parse(readText(file) ?? "") as Outcome;
      return isGreen(outcome) || machineTime() - statSync(file).mtimeMs < RED_LASTS_MS ? outcome : undefined;
    } catch {
      // Missing, or torn by a power cut: it is worked out again.
      return undefined;
    }
  }

  keep(key: string, outcome: Outcome): void {
    const kept = isGreen(outcome) ? { ...outcome, output: "" } : outcome;
    writeAtomically(join(this.folder, `${key}.json`), JSON.stringify(kept));
    const files = readdirSync(this.folder).map((name) => join(this.folder, name));
    if (files.length <= 2 * MOST_KEPT) return;
    const dated = files.map((file) => ({ file, time: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
    for (const { file } of dated.sort((a, b) => b.time - a.time).slice(MOST_KEPT)) remove(file);
  }

  /** Parallel runs on one base wait for the first of them. */
  async once(key: string, signal: AbortSignal, run: () => Promise<Outcome>): Promise<Outcome> {
    const known = this.find(key);
    if (known) return known;
    using _running = await lock(join(this.locks, `base-${key}`), signal);
    const meanwhile = this.find(key);
    if (meanwhile) return meanwhile;
    const outcome = await run();
    if (!cannotStart(outcome)) this.keep(key, outcome);
    return outcome;
  }
}
