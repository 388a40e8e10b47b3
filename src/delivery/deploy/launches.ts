import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Redactor } from "../../core/redact.js";
import { clip } from "../../core/text.js";
import type { Fleet } from "../../fleet/fleet.js";
import type { DeploymentState } from "../../forge/forge.js";
import { getFact, setFact } from "../../ledger/store.js";
import { readText, writeAtomically } from "../../system/files.js";

// A deploy command's folder is on one machine, and its run may go on at another. So a shared ledger holds which
// home has started the command, and how it ended. Both are true whoever owns the run by then.

const OUTPUT_LIMIT = 8000;

export interface Outcome {
  state: DeploymentState;
  description: string;
}

const UNDER_WAY: Outcome = { state: "in_progress", description: "" };

interface Launch {
  home: string;
  /** Tells apart the times that one home has set out to start it. */
  attempt?: string;
  outcome?: Outcome;
}

const keyOf = (id: string) => `deploy command ${id}`;

export const deploymentFolder = (stateFolder: string, id: string): string => join(stateFolder, "deployments", id);

/** What a deploy command's folder says of it. Undefined until it has been started there. */
export function outcomeIn(folder: string, redactor: Redactor): Outcome | undefined {
  const exit = readText(join(folder, "exit"));
  if (exit === undefined) return existsSync(join(folder, "started")) ? UNDER_WAY : undefined;
  const output = join(folder, "output");
  const said = redactor.text(readText(output) ?? "");
  writeAtomically(output, said, { mode: 0o600 });
  // A command that was killed for taking too long has not said how it went.
  if (exit === "SIGKILL") return UNDER_WAY;
  const description = `The deploy command exited ${exit}.\n${clip(said.trim(), OUTPUT_LIMIT)}`;
  return { state: exit === "0" ? "success" : "failure", description };
}

/** What the ledger says of a command that another home has started. */
export async function outcomeElsewhere({ ledger, home }: Fleet, id: string): Promise<Outcome | undefined> {
  const launch = await getFact<Launch>(ledger, keyOf(id));
  return launch?.outcome ?? (launch && launch.home !== home ? UNDER_WAY : undefined);
}

/** Makes this home the only one that may start the command, unless another is. What it gives undoes that. */
export async function claimLaunch({ ledger, home }: Fleet, id: string): Promise<(() => Promise<unknown>) | undefined> {
  const [key, value] = [keyOf(id), JSON.stringify({ home, attempt: randomUUID() } satisfies Launch)];
  const ours = `{"home":"${home}","attempt":%`;
  const claimed = await ledger
    .insertInto("facts")
    .values({ key, value, updated_at: Date.now() })
    .onConflict((conflict) => conflict.column("key").doUpdateSet({ value }).where("facts.value", "like", ours))
    .returning("key")
    .executeTakeFirst();
  return claimed && (() => ledger.deleteFrom("facts").where("key", "=", key).where("value", "=", value).execute());
}

/** Tells the ledger how this home's deploy commands have ended. */
export async function tellOutcomes({ ledger, home, stateFolder, redactor }: Fleet): Promise<void> {
  const all = deploymentFolder(stateFolder, "");
  for (const id of existsSync(all) ? readdirSync(all) : []) {
    const has = (name: string) => existsSync(join(all, id, name));
    if (!has("exit") || has("told")) continue;
    await setFact(ledger, keyOf(id), { home, outcome: outcomeIn(join(all, id), redactor) } satisfies Launch);
    writeAtomically(join(all, id, "told"), "");
  }
}
