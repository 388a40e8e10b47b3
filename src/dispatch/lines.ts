/** Longer lines are dropped unread. A closing event is far shorter. */
const LONGEST_LINE = 8 << 20;

/** Cuts a stream into lines, in bounded memory. */
export class Lines {
  #pieces: string[] = [];
  #length = 0;

  /** The lines that a chunk completes. One that is too long is given as its length. */
  push(chunk: string): (string | number)[] {
    const pieces = chunk.split("\n");
    const rest = pieces.pop() ?? "";
    const lines = pieces.map((piece) => {
      this.#add(piece);
      const line = this.#length > LONGEST_LINE ? this.#length : this.#pieces.join("");
      [this.#pieces, this.#length] = [[], 0];
      return line;
    });
    this.#add(rest);
    return lines.filter((line) => line !== "");
  }

  #add(piece: string): void {
    this.#length += piece.length;
    if (this.#length > LONGEST_LINE) this.#pieces = [];
    else this.#pieces.push(piece);
  }
}
