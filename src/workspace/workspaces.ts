import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import { JidokaError } from "../core/errors.js";
import type { Redactor } from "../core/redact.js";
import { clip } from "../core/text.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { remove } from "../system/files.js";
import { cacheFillerFor } from "./build-caches.js";
import { copyPaths, pathsToCopy } from "./copies.js";
import { dependenciesFor, type Installed, provide, rootsIn } from "./dependencies.js";
import { toRaw, under } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { isKnownInstall, watchReads } from "./setup-inputs.js";
import { installsNothing } from "./setup-outputs.js";
import { runShell, type ShellResult, type ShellSite } from "./shell.js";
import { Pool, type Slot } from "./slots.js";
import { NOTHING, straysIn } from "./strays.js";
import type { Snapshot } from "./trees.js";
import { Workspace } from "./workspace.js";

const NOT_FOUND = 127;

export class SetupFailed extends JidokaError {
  constructor(
    setup: string,
    readonly result: ShellResult,
  ) {
    const how = result.timedOut ? "ran out of time" : `exited ${result.exitCode}`;
    super("setup_failed", {
      message: `Setup (${setup}) ${how}:\n${clip(result.output.trim(), 3000)}`,
      next:
        result.exitCode === NOT_FOUND
          ? "Install the missing program on your PATH, or change `setup` in .jidoka/config.yaml."
          : "Mend it, or set `setup` in .jidoka/config.yaml. `jidoka doctor` tries it without an agent.",
    });
  }
}

export interface WorkspaceContext {
  repository: Repository;
  stateFolder: string;
  sandbox: Sandbox;
  config: Config;
  redactor: Redactor;
  run: string;
  /** The tree that the work starts from. Any other may hold an agent's edits. */
  base?: Snapshot;
  signal: AbortSignal;
}

export interface WorkspaceRequest {
  snapshot: Snapshot;
  /** What `git` shows as HEAD in the workspace. The snapshot itself by default. */
  head?: Snapshot;
  /** The tree whose dependencies to install, if not the snapshot's own; false for none. */
  dependencies?: Snapshot | false;
  /** It is used outside the run's sandbox, so the dependencies must be in its own folder. */
  onHost?: boolean;
  /** Where setup's output goes. */
  logFile: string;
  onSetup?: () => void;
}

export const repositoryFolder = (stateFolder: string, repository: { localId: string }): string =>
  join(stateFolder, "repositories", repository.localId);

export const poolOf = (stateFolder: string, repository: Repository): Pool =>
  new Pool(repository, join(repositoryFolder(stateFolder, repository), "slots"));

/** Hands out workspaces for one run. */
export class Workspaces {
  readonly pool: Pool;
  #lastSlot: string | undefined;

  constructor(private readonly context: WorkspaceContext) {
    this.pool = poolOf(context.stateFolder, context.repository);
  }

  /** Asks for the slot that holds this path next. Where nothing can be mounted, a conversation is tied to its path. */
  prefer(workspacePath: string): void {
    this.#lastSlot = join(workspacePath, "..");
  }

  /** A workspace that holds exactly the snapshot, whatever its last user did. Throws `SetupFailed`. */
  async open(request: WorkspaceRequest): Promise<Workspace> {
    const { snapshot, head = snapshot, dependencies = snapshot } = request;
    const { repository, sandbox } = this.context;
    const slot = await this.pool.take(this.#lastSlot);
    this.#lastSlot = slot.folder;
    try {
      const installed = dependencies ? await this.#install(slot, dependencies, request) : undefined;
      const overlaid = Boolean(installed && !request.onHost && (await sandbox.canOverlay?.()));
      const meanwhile = () => void (request.onHost || sandbox.getReady?.({ overlaid }));
      const site = await this.#fill(slot, snapshot, head, { installed, overlaid, meanwhile });
      const tree = new Set([...(await this.#copied(snapshot)), ...rootsIn("tree", installed)].map(toRaw));
      return new Workspace(repository, slot, site, snapshot, { tree, home: rootsIn("home", installed) });
    } catch (error) {
      slot[Symbol.dispose]();
      throw error;
    }
  }

  async #copied({ tree }: Snapshot): Promise<string[]> {
    const { repository, config } = this.context;
    if (config.copy.length === 0) return [];
    return pathsToCopy(repository.copies, config.copy, await repository.listing(tree));
  }

  async #fill(
    slot: Slot,
    snapshot: Snapshot,
    head: Snapshot,
    {
      installed,
      overlaid = false,
      meanwhile,
    }: { installed?: Installed; overlaid?: boolean; meanwhile?: () => void } = {},
  ): Promise<ShellSite> {
    const { repository, sandbox, redactor, signal, run } = this.context;
    const { checkout, home } = slot;
    const kept = (place: "tree" | "home") => new Set(overlaid ? [] : rootsIn(place, installed).map(toRaw));
    for (const stray of straysIn(home, NOTHING, kept("home"))) remove(under(home, stray));
    const isNew = overlaid && readdirSync(checkout.path).length === 0;
    await checkout.reset(snapshot.tree, kept("tree"), slot.state.touched, meanwhile);
    if (slot.state.touched || slot.state.run !== run) slot.record({ run });
    const beneath = await provide(slot, snapshot.tree, installed, { overlaid, isNew });
    copyPaths(repository.copies, await this.#copied(snapshot), checkout.path);
    const read = checkout.exposeGit(head.commit);
    return { sandbox, redactor, signal, read, places: { workspace: checkout.path, home, beneath } };
  }

  async #install(slot: Slot, snapshot: Snapshot, request: WorkspaceRequest): Promise<Installed | undefined> {
    const { repository, stateFolder, sandbox, config, signal, base = snapshot } = this.context;
    const { setup, limits } = config;
    if (!setup || (await installsNothing(setup, (path) => repository.text(snapshot, path)))) return undefined;
    // The system is tried for overlays while the tree is read.
    if (!request.onHost) sandbox.canOverlay?.().catch(() => {});
    const listing = await repository.listing(snapshot.tree);
    return dependenciesFor(join(repositoryFolder(stateFolder, repository), "dependencies"), {
      setup,
      slot,
      signal,
      tree: snapshot.tree,
      trusted: snapshot.tree === base.tree,
      env: repository.env,
      listing,
      // Installed files remember where they were put.
      context: [sandbox.type, config.sandbox.image, sandbox.pathOf("workspace", slot.checkout.path)],
      copied: new Set((await this.#copied(snapshot)).map(toRaw)),
      run: async () => {
        request.onSetup?.();
        const site = await this.#fill(slot, snapshot, snapshot);
        const network = { registries: true, hosts: config.setupNetwork, hostsKey: "setupNetwork" };
        const command = { run: setup, timeout: limits.checkTimeout, logFile: request.logFile };
        const reads = isKnownInstall(setup) ? undefined : watchReads(slot.checkout.path, listing);
        const result = await runShell(site, { ...command, ...network });
        if (result.exitCode !== 0) throw new SetupFailed(setup, result);
        const read = reads?.() ?? [];
        const filler = cacheFillerFor(setup);
        if (filler) await runShell(site, { ...command, run: filler });
        return read;
      },
    });
  }
}
