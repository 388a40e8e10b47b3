import { JidokaError } from "../core/errors.js";
import { withPlainLineEnds } from "../core/text.js";

const SIZE_LIMIT = 256 << 10;

export const badFile = (file: string, lines: string[]) =>
  new JidokaError("bad_config", { message: lines.join("\n"), next: `Correct ${file} and try again.` });

/** A config or a prompt as its author meant it, whatever saved it. */
export function typedText(file: string, source: string): string {
  if (source.length > SIZE_LIMIT) throw badFile(file, [`${file}: larger than the limit of 256 kB.`]);
  const text = withPlainLineEnds(source);
  // UTF-16 leaves the first of these and a Windows code page the second, which would silently change a command.
  const at = text.search(/[\0\ufffd]/);
  if (at === -1) return text;
  throw badFile(file, [`${file}:${text.slice(0, at).split("\n").length}: not UTF-8 text. Save it as UTF-8.`]);
}

export function promptText(file: string, source: string): string {
  if (source.trim()) return typedText(file, source);
  throw badFile(file, [`${file} is empty, so its role would have no instructions.`]);
}
