import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { JidokaError, messageOf } from "../core/errors.js";
import { withPlainLineEnds } from "../core/text.js";
import { TASK_LIMIT } from "../factory/submit.js";
import type { Session } from "./session.js";

/** Reads a file, or stdin for `-`, no further than shows that it is too long for a task. */
export async function readTask({ cwd }: Session, file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(resolve(cwd, file))) {
      chunks.push(chunk as Buffer);
      if ((size += (chunk as Buffer).length) > TASK_LIMIT + 3) break;
    }
    const text = new TextDecoder("utf-8", { fatal: size <= TASK_LIMIT }).decode(Buffer.concat(chunks));
    // A text that was cut here must stay too long.
    return size > TASK_LIMIT + 3 ? text : withPlainLineEnds(text);
  } catch (cause) {
    const message = `Cannot read the task from ${file}: ${messageOf(cause)}`;
    throw new JidokaError("bad_task_file", { message, next: "Name a file of UTF-8 text.", cause });
  }
}
