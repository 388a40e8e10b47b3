import { layOut } from "./fields.js";
import { type Status, statusLineOf } from "./issue.js";

const STATUS_WORD = /ready|blocked|in[^a-z]{1,3}(?:progress|review)|done|archived/i;
const BOM = /^\xef\xbb\xbf/;

/** A well-formed issue file with another STATUS, and every other byte as it was. A missing STATUS line is added. */
export function withStatus(bytes: Buffer, status: Status): Buffer {
  const layout = layOut(new TextDecoder().decode(bytes));
  // Latin-1 maps bytes to characters one to one, so whatever is not valid UTF-8 survives.
  const text = bytes.toString("latin1");
  const bom = BOM.exec(text)?.[0] ?? "";
  const lines = text.slice(bom.length).split(/(?<=\n|\r(?!\n))/);
  const at = statusLineOf(layout);
  if (at === undefined) {
    const first = layout.fields[0]?.at ?? 0;
    const lead = /^[ \t]*(?:[-*+] +)?/.exec(lines[first] ?? "")?.[0];
    lines.splice(first, 0, `${lead}STATUS: ${status}${/\r\n|\r|\n/.exec(text)?.[0] ?? "\n"}`);
  } else lines[at] = (lines[at] ?? "").replace(STATUS_WORD, status);
  return Buffer.from(bom + lines.join(""), "latin1");
}
