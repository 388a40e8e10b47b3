import { appendFileSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { readText, remove, writeAtomically } from "../../system/files.js";
import { type Lock, tryLock } from "../../system/lock.js";
import type { Factory } from "../factory.js";
import type { NightSettings } from "./settings.js";

const NIGHTS_KEPT = 50;

/** The lock on a backlog, and the folder that says what one night did with it. */
export class NightRecord implements Disposable {
  readonly folder: string;
  readonly eventsFile: string;
  readonly settings: NightSettings;
  readonly #lock: Lock;

  /** With `resume`, it goes on in the latest night's folder, with that night's settings under the given ones. */
  constructor(
    private readonly factory: Factory,
    backlog: string,
    given: NightSettings,
    resume = false,
  ) {
    const home = join(factory.stateFolder, "backlogs", digest(backlog));
    const lock = tryLock(join(home, "lock"));
    if (!lock) {
      const message = `Another jidoka is already working on the backlog in ${backlog}.`;
      throw new JidokaError("backlog_busy", { message, next: "Follow it with: jidoka status" });
    }
    this.#lock = lock;
    const nights = join(home, "nights");
    const earlier = existsSync(nights) ? readdirSync(nights).sort() : [];
    for (const old of earlier.slice(0, -NIGHTS_KEPT)) remove(join(nights, old));
    this.folder = join(nights, (resume && earlier.at(-1)) || new Date().toISOString().replaceAll(":", "-"));
    this.eventsFile = join(this.folder, "events.jsonl");
    mkdirSync(this.folder, { recursive: true });
    const file = join(this.folder, "settings.json");
    this.settings = { ...JSON.parse(readText(file) || "{}"), ...JSON.parse(JSON.stringify(given)) } as NightSettings;
    writeAtomically(file, JSON.stringify(this.settings));
  }

  /** The ledger is the record that counts, so a log that cannot be written stops nothing. */
  log(event: string, details: object = {}): void {
    const entry = this.factory.redactor.value({ at: new Date().toISOString(), event, ...details });
    try {
      appendFileSync(this.eventsFile, `${JSON.stringify(entry)}\n`);
    } catch {
      return;
    }
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }
}
