import { execFile } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Support } from "../agents/support.js";
import { messageOf } from "../core/errors.js";
import { clip } from "../core/text.js";
import { remove } from "../system/files.js";
import { homeOf } from "./account.js";

const PATIENCE_MS = 60_000;

/** Asks a CLI for its version, away from any repository, and compares it with the one that is known to work. */
export async function inspectVersion(
  path: string,
  { title, version: known, run }: Support,
  env: NodeJS.ProcessEnv,
): Promise<{ version: string | null; warnings: string[] }> {
  const warnings = run ? [] : [`Jidoka's support for ${title} follows its documentation and has never been run.`];
  const cwd = mkdtempSync(join(tmpdir(), "jidoka-version-"));
  try {
    const options = { cwd, env: { PATH: env.PATH, HOME: homeOf(env) }, timeout: PATIENCE_MS };
    const { stdout, stderr } = await promisify(execFile)(path, ["--version"], options);
    const version = /\d+\.\d+\.\d+/.exec(stdout + stderr)?.[0] ?? null;
    const order = version?.localeCompare(known, "en", { numeric: true });
    if (order === undefined) warnings.push(`${path} --version printed no version.`);
    else if (order > 0) warnings.push(`${title} ${version} is newer than ${known}, the newest that jidoka knows.`);
    else if (order < 0)
      warnings.push(`${title} ${version} is older than ${known}, and may lack a flag that jidoka uses.`);
    return { version, warnings };
  } catch (error) {
    return { version: null, warnings: [...warnings, `${title} does not start. ${clip(messageOf(error), 600)}`] };
  } finally {
    remove(cwd);
  }
}
