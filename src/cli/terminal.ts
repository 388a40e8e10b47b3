import { styleText } from "node:util";
import type { Tone } from "../core/result.js";

type Style = Parameters<typeof styleText>[0];

export const TONES: Record<Tone, Style> = { good: "green", bad: "red", attention: "yellow" };

/** Text from users and agents, unable to move the cursor, recolour or reorder the terminal. */
export const inert = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });

export const oneLine = (text: string): string => inert(text).replace(/\s+/g, " ").trim();

/** One of the two output streams. Colour and animation appear only on a terminal. */
export class Terminal {
  readonly interactive: boolean;
  readonly #coloured: boolean;

  constructor(
    private readonly stream: NodeJS.WriteStream,
    env: NodeJS.ProcessEnv,
  ) {
    this.interactive = Boolean(stream.isTTY) && env.TERM !== "dumb";
    this.#coloured = this.interactive && !env.NO_COLOR;
    // A reader such as `head` may go away, and that must not stop the work.
    stream.on("error", () => {});
  }

  get width(): number {
    return (this.interactive && this.stream.columns) || 120;
  }

  readonly paint = (style: Style, text: string): string =>
    this.#coloured ? styleText(style, text, { validateStream: false }) : text;

  write(text: string | Uint8Array): void {
    this.stream.write(text);
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }
}

export function duration(ms: number): string {
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  const [minutes, seconds] = [Math.floor(ms / 60_000), Math.floor(ms / 1000) % 60];
  const two = (count: number) => String(count).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${two(seconds)}s` : `${Math.floor(minutes / 60)}h${two(minutes % 60)}m`;
}

export const indent = (text: string, by = "  "): string => text.replace(/^(?=.)/gm, by);

/** Left-aligned columns. */
export function table(rows: string[][]): string[] {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0)) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
