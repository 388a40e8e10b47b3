/** Remembers the latest few answers to questions about things that never change, such as git trees. */
export class Memo<T> {
  readonly #answers = new Map<string, Promise<T>>();

  constructor(private readonly most: number) {}

  get(key: string, compute: () => Promise<T>): Promise<T> {
    const answer =
      this.#answers.get(key) ??
      compute().catch((error: unknown) => {
        this.#answers.delete(key);
        throw error;
      });
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    const [oldest] = this.#answers.keys();
    if (oldest !== undefined && this.#answers.size > this.most) this.#answers.delete(oldest);
    return answer;
  }
}
