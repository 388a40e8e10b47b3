import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { currentFence } from "../system/fence.js";
import { GitError } from "../workspace/git.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import { type Forge, ForgeUnavailable } from "./forge.js";

const DENIED = /\b(401|403|404)\b|Authentication failed|could not read Username|Permission denied|not found/i;

const rejectedRefs = ({ stdout }: GitError): string[] => stdout.toString().match(/^!.*/gm) ?? [];

/** What git said of a failure. `push --porcelain` names the refs that it rejects on stdout. */
export const complaintOf = (error: GitError): string =>
  clip([...rejectedRefs(error), error.stderr.trim()].join("\n"), 2000);

/** A forge's repository as git sees it. It is named by URL, so that none of the user's `origin/*` refs moves. */
export class Remote {
  constructor(
    private readonly repository: Repository,
    private readonly forge: Pick<Forge, "gitUrl" | "gitEnvironment">,
  ) {}

  async #git(command: string[], ...refs: string[]): Promise<string> {
    const env = await this.forge.gitEnvironment(this.repository.env);
    const fence = command.includes("push") ? currentFence() : undefined;
    return this.repository.git
      .text([...command, "--", this.forge.gitUrl, ...refs], { env, fence })
      .catch((error: unknown) => {
        if (!(error instanceof GitError)) throw error;
        const said = complaintOf(error);
        if (rejectedRefs(error).length === 0 && !DENIED.test(said.replaceAll(this.forge.gitUrl, "")))
          throw new ForgeUnavailable(`git ${command[0]} failed: ${said}`);
        const message = `The remote refused git ${command[0]}:\n${said}`;
        throw new JidokaError("remote_refused", { message, kept: "The work is kept here.", next: "Mend that there." });
      });
  }

  /** Where each ref points. Undefined for one that is not there. */
  async refs(...names: string[]): Promise<(string | undefined)[]> {
    const lines = (await this.#git(["ls-remote"], ...names)).split("\n").map((line) => line.split("\t"));
    return names.map((name) => lines.find(([, ref]) => ref === name)?.[0]);
  }

  async fetch(commit: string): Promise<Snapshot> {
    const here = await this.repository.find(commit);
    if (here) return here;
    await this.#git(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"], commit);
    return this.repository.resolve(commit);
  }

  /** A branch's latest commit, fetched. */
  async tip(branch: string): Promise<Snapshot> {
    const [commit] = await this.refs(`refs/heads/${branch}`);
    if (commit) return this.fetch(commit);
    const next = "Push that branch, or start again from another base.";
    throw new JidokaError("no_target", { message: `The remote has no branch ${branch}.`, next });
  }

  /** What git's pre-push hook would do, which never runs here: without it the remote gets pointers to nothing. */
  async uploadLargeFiles(commit: string): Promise<void> {
    const { lfsStore, settings } = this.repository;
    const store = join(lfsStore, "objects");
    const inUse = settings.has("filter.lfs.clean") && existsSync(store) && readdirSync(store).length > 0;
    if (inUse) await this.#git(["lfs", "push"], commit);
  }

  /** All of the refspecs or none. */
  async push(...refspecs: string[]): Promise<void> {
    await this.#git(["push", "--porcelain", "--atomic", "--no-follow-tags", "--no-recurse-submodules"], ...refspecs);
  }
}
