import type { Redactor } from "../core/redact.js";
import { Memo } from "../workspace/memo.js";
import type { Repository } from "../workspace/repository.js";
import { addressOf } from "./address.js";
import { credentialsFor } from "./credentials.js";
import type { Forge } from "./forge.js";

/** One client a repository in each process, so that its runs share ETags and rate limits. */
const opened = new WeakMap<Redactor, Memo<Forge>>();

/** The forge of a repository's `origin`, and never of its `upstream`. The redactor learns every token in use. */
export function openForge(repository: Repository, redactor: Redactor): Promise<Forge> {
  const known = opened.get(redactor) ?? new Memo<Forge>(256);
  opened.set(redactor, known);
  return known.get(`${repository.id} ${repository.settings.get("remote.origin.url")}`, async () => {
    const address = addressOf(await repository.git.maybe(["remote", "get-url", "origin"]), repository.env.GH_HOST);
    const credentials = await credentialsFor(address, repository.env);
    const { openGitHub } = await import("./github/github.js");
    return openGitHub(address, credentials, redactor);
  });
}
