export interface Explanation {
  /** What happened, and why. */
  message: string;
  /** What is safe. */
  kept?: string;
  /** What to do or type next. */
  next?: string;
  cause?: unknown;
}

/** A fault of usage, config or environment. Programs match on its code; the CLI exits 2. */
export class JidokaError extends Error {
  override readonly name = "JidokaError";
  readonly code: string;
  readonly kept: string | undefined;
  readonly next: string | undefined;

  constructor(code: string, { message, kept, next, cause }: Explanation) {
    super(message, { cause });
    this.code = code;
    this.kept = kept;
    this.next = next;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The cause, what is kept and the next step, as one text. */
export function explain(error: unknown): string {
  if (!(error instanceof JidokaError)) return messageOf(error);
  return [error.message, error.kept, error.next].filter(Boolean).join("\n");
}

/** The `code` of a system or library error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
