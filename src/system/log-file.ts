import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Tail } from "../core/tail.js";

const HEAD_CHARACTERS = 8 << 20;
const TAIL_CHARACTERS = 1 << 20;

/** An appended log that stays bounded: past the limit it keeps the end, and marks the cut. Writes can throw ENOSPC. */
export class LogFile implements Disposable {
  readonly #file: number;
  #room = HEAD_CHARACTERS;
  readonly #tail = new Tail(TAIL_CHARACTERS);

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.#file = openSync(path, "a", 0o600);
  }

  write(text: string): void {
    const head = text.slice(0, this.#room);
    if (head) writeFileSync(this.#file, head);
    this.#room -= head.length;
    if (head.length < text.length) this.#tail.push(text.slice(head.length));
  }

  [Symbol.dispose](): void {
    try {
      const tail = this.#tail.text();
      const cut = this.#tail.pushed - tail.length;
      if (tail) writeFileSync(this.#file, cut > 0 ? `\n[… ${cut} characters cut …]\n${tail}` : tail);
    } finally {
      closeSync(this.#file);
    }
  }
}
