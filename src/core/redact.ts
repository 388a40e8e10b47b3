/** Shorter values would match ordinary words. */
export const SHORTEST_SECRET = 8;
const MARK = "[redacted]";
/** The first and last line of every key. */
const ARMOUR = /^-----[A-Z ]+-----$/;

/** Replaces known secrets in text: whole, line by line, and as JSON would escape them. */
export class Redactor {
  #forms: string[] = [];

  constructor(secrets: Iterable<string> = []) {
    this.add(secrets);
  }

  add(secrets: Iterable<string>): void {
    const pieces = [...secrets]
      .flatMap((secret) => [secret, ...secret.split("\n").map((line) => line.trim())])
      .filter((piece) => piece.length >= SHORTEST_SECRET && !ARMOUR.test(piece));
    const forms = pieces.flatMap((piece) => [piece, JSON.stringify(piece).slice(1, -1), encodeURIComponent(piece)]);
    const all = new Set([...this.#forms, ...forms]);
    this.#forms = [...all].sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.#forms.reduce((result, form) => result.replaceAll(form, MARK), text);
  }

  /** Where each known secret first occurs. */
  find(text: string): { at: number; text: string }[] {
    return this.#forms.map((form) => ({ at: text.indexOf(form), text: form })).filter(({ at }) => at >= 0);
  }

  /** A JSON value with every string in it redacted. */
  value<T>(value: T): T {
    if (this.#forms.length === 0 || value === undefined) return value;
    return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === "string" ? this.text(each) : each)) as T;
  }

  /** For text that arrives in chunks. It holds back only an end that may be the start of a secret. */
  stream(): { push(chunk: string): string; end(): string } {
    let held = "";
    return {
      push: (chunk) => {
        const text = held + chunk;
        const cut = this.#safeLength(text);
        held = text.slice(cut);
        return this.text(text.slice(0, cut));
      },
      end: () => this.text(held),
    };
  }

  #safeLength(text: string): number {
    let cut = text.length;
    for (let moved = true; moved;) {
      moved = false;
      for (const form of this.#forms) {
        const first = form.charAt(0);
        let at = text.indexOf(first, Math.max(0, cut - form.length + 1));
        while (at !== -1 && at < cut && !form.startsWith(text.slice(at, at + form.length))) {
          at = text.indexOf(first, at + 1);
        }
        if (at !== -1 && at < cut) [cut, moved] = [at, true];
      }
    }
    return cut;
  }
}
