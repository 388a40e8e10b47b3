/** The end of a stream. */
export class Tail {
  readonly #limit: number;
  readonly #chunks: string[] = [];
  #length = 0;
  /** All that was ever pushed. */
  pushed = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  push(chunk: string): void {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    this.pushed += chunk.length;
    if (this.#length < 2 * this.#limit) return;
    while (this.#length - (this.#chunks[0]?.length ?? 0) >= this.#limit)
      this.#length -= this.#chunks.shift()?.length ?? 0;
  }

  text(): string {
    return this.#chunks.join("").slice(-this.#limit);
  }
}
