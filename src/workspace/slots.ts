import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readText, remove, writeAtomically } from "../system/files.js";
import { lock, type Lock, tryLock } from "../system/lock.js";
import { Checkout } from "./checkout.js";
import type { RawPath } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { keepEdits } from "./submodules.js";
import type { Snapshot } from "./trees.js";

/** What a slot's next user has to know. */
interface SlotState {
  /** The run that used it last. */
  run?: string;
  /** An agent is, or was, writing here: the files are the only copy of its work until they are saved. */
  unsaved?: { ref: string; parent: Snapshot; skip: RawPath[] };
  touched?: RawPath[];
}

function stateOf(folder: string): SlotState {
  const text = readText(join(folder, "state.json"));
  return text ? (JSON.parse(text) as SlotState) : {};
}

export const holdsUnsavedWork = (folder: string): boolean => stateOf(folder).unsaved !== undefined;

/** One workspace of the pool, held by this process. */
export class Slot implements Disposable {
  readonly home: string;
  readonly #open: () => Checkout;
  checkout: Checkout;
  state: SlotState;

  constructor(
    private readonly repository: Repository,
    readonly folder: string,
    private readonly held: Lock,
  ) {
    this.home = join(folder, "home");
    this.#open = () => {
      mkdirSync(this.home, { recursive: true });
      return new Checkout(repository, join(folder, "tree"), join(folder, "git"), join(folder, "../../submodules"));
    };
    this.checkout = this.#open();
    this.state = stateOf(folder);
  }

  record(state: SlotState): void {
    writeAtomically(join(this.folder, "state.json"), JSON.stringify(state), { flush: state.unsaved !== undefined });
    this.state = state;
  }

  /** Saves what an interrupted agent left here. */
  async salvage(): Promise<void> {
    const { unsaved, run } = this.state;
    if (unsaved) {
      const { tree, submoduleEdits } = await this.checkout.salvage(unsaved.parent.tree, new Set(unsaved.skip));
      if (submoduleEdits.length > 0) await keepEdits(this.repository, unsaved.ref, submoduleEdits);
      if (tree !== unsaved.parent.tree) await this.repository.save(unsaved.ref, tree, unsaved.parent);
      this.record({ run });
    }
    // After a death nothing here can be trusted, so git forgets what it knew and writes every file afresh.
    if (unsaved || this.held.abandoned) {
      remove(join(this.folder, "git"));
      this.checkout = this.#open();
    }
  }

  [Symbol.dispose](): void {
    this.held[Symbol.dispose]();
  }
}

/** A repository's workspaces, shared by every jidoka process of one home. */
export class Pool {
  constructor(
    private readonly repository: Repository,
    private readonly folder: string,
  ) {}

  #folders(): string[] {
    mkdirSync(this.folder, { recursive: true });
    return readdirSync(this.folder).map((name) => join(this.folder, name));
  }

  async #ready(folder: string, held: Lock): Promise<Slot> {
    try {
      const slot = new Slot(this.repository, folder, held);
      await slot.salvage();
      return slot;
    } catch (error) {
      held[Symbol.dispose]();
      throw error;
    }
  }

  /** Files that cannot be saved are left as they are, for their own run to report. They stop no other. */
  #readyOrLeft(folder: string, held: Lock): Promise<Slot | undefined> {
    return this.#ready(folder, held).catch((error: unknown) => {
      if (stateOf(folder).unsaved) return undefined;
      throw error;
    });
  }

  /** A free slot, or a new one. `preferred` is tried first, since it may be warm. */
  async take(preferred: string | undefined): Promise<Slot> {
    for (let number = preferred ? 0 : 1; ; number++) {
      const folder = number === 0 && preferred ? preferred : join(this.folder, String(number));
      const held = tryLock(join(folder, "lock"));
      const slot = held && (await this.#readyOrLeft(folder, held));
      if (slot) return slot;
    }
  }

  /** Saves the files that interrupted agents left: all that no live process holds, or those meant for one ref. */
  async salvage(ref?: string): Promise<void> {
    for (const folder of this.#folders()) {
      const { unsaved } = stateOf(folder);
      if (!unsaved || (ref && unsaved.ref !== ref)) continue;
      const held = ref ? await this.#whileUnsaved(folder, ref) : tryLock(join(folder, "lock"));
      if (held) (await (ref ? this.#ready(folder, held) : this.#readyOrLeft(folder, held)))?.[Symbol.dispose]();
    }
  }

  /** Another process may be salvaging the slot, and may then keep it for a long time. */
  async #whileUnsaved(folder: string, ref: string): Promise<Lock | undefined> {
    while (stateOf(folder).unsaved?.ref === ref) {
      const held = await lock(join(folder, "lock"), AbortSignal.timeout(100)).catch(() => undefined);
      if (held) return held;
    }
    return undefined;
  }
}
