import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const HEAD_CHARACTERS = 8 << 20;
const TAIL_CHARACTERS = 1 << 20;

/** An appended log that stays bounded: past the limit it keeps the end, and marks the cut. Writes can throw ENOSPC. */
export class LogFile implements Disposable {
  readonly #file: number;
  #room = HEAD_CHARACTERS;
  #tail: string[] = [];
  #tailLength = 0;
  #dropped = 0;

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.#file = openSync(path, "a", 0o600);
  }

  write(text: string): void {
    const head = text.slice(0, this.#room);
    if (head) writeFileSync(this.#file, head);
    this.#room -= head.length;
    if (head.length === text.length) return;
    this.#tail.push(text.slice(head.length));
    this.#tailLength += text.length - head.length;
    while (this.#tailLength - (this.#tail[0]?.length ?? 0) >= TAIL_CHARACTERS) {
      const length = this.#tail.shift()?.length ?? 0;
      this.#tailLength -= length;
      this.#dropped += length;
    }
  }

  [Symbol.dispose](): void {
    try {
      const tail = this.#tail.join("").slice(-TAIL_CHARACTERS);
      const cut = this.#dropped + this.#tailLength - tail.length;
      if (tail) writeFileSync(this.#file, cut > 0 ? `\n[… ${cut} characters cut …]\n${tail}` : tail);
    } finally {
      closeSync(this.#file);
    }
  }
}
