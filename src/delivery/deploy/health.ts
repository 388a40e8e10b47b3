import { messageOf } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { fetchOutside } from "../../system/http.js";
import type { Repository } from "../../workspace/repository.js";

const PROBE_TIMEOUT_MS = 10_000;
const BODY_LIMIT = 64 << 10;
const NAMES_TRIED = 5;

export interface Health {
  /** What the service calls itself, if it answers with 2xx: every word that could be a commit. */
  commits: string[];
  evidence: string;
}

export async function probe(url: string): Promise<Health> {
  try {
    const reply = await fetchOutside(url, {
      signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
      headers: { connection: "close" },
    });
    let body = "";
    for await (const text of reply.body?.pipeThrough(new TextDecoderStream()) ?? [])
      if ((body += text).length > BODY_LIMIT) break;
    const commits = reply.ok ? (body.toLowerCase().match(/(?<![0-9a-f])[0-9a-f]{7,64}(?![0-9a-f])/g) ?? []) : [];
    return { commits, evidence: `The health check answered ${reply.status}: ${clip(body.trim(), 2000)}` };
  } catch (error) {
    return { commits: [], evidence: `The health check got no answer: ${messageOf((error as Error).cause ?? error)}` };
  }
}

/** A 2xx alone is not enough: the old version would give that too. */
export const confirms = ({ commits }: Health, commit: string): boolean =>
  commits.some((name) => commit.startsWith(name));

/** The commit that is really running and healthy, if this repository has it. */
export async function runningCommit(repository: Repository, { commits }: Health): Promise<string | undefined> {
  for (const name of commits.toSorted((a, b) => b.length - a.length).slice(0, NAMES_TRIED)) {
    const found = await repository.find(name);
    if (found) return found.commit;
  }
  return undefined;
}
