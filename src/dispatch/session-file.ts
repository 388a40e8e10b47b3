import { closeSync, fstatSync, readSync } from "node:fs";
import { type Json, parseRecord } from "../core/json.js";
import type { Home } from "./home.js";
import { Lines } from "./lines.js";

/** Only the latest figures matter, so more than this is skipped. */
const MOST_BYTES = 2 << 20;

/** Follows the file in which a CLI keeps figures that it does not print. */
export class SessionFile implements Disposable {
  readonly #home: Home;
  readonly #folder: string;
  readonly #lines = new Lines();
  #file: number | undefined;
  #offset = 0;

  constructor(home: Home, folder: string) {
    this.#home = home;
    this.#folder = folder;
  }

  /** The lines added since the last look. */
  news(conversationId: string): Json[] {
    this.#file ??= this.#home.open(this.#folder, `${conversationId}.jsonl`);
    if (this.#file === undefined) return [];
    const { size } = fstatSync(this.#file);
    const start = Math.max(this.#offset, size - MOST_BYTES);
    const bytes = Buffer.alloc(Math.max(0, size - start));
    this.#offset = start + readSync(this.#file, bytes, 0, bytes.length, start);
    return this.#lines.push(bytes.toString()).flatMap<Json>((line) => parseRecord(String(line)) ?? []);
  }

  [Symbol.dispose](): void {
    if (this.#file !== undefined) closeSync(this.#file);
  }
}
