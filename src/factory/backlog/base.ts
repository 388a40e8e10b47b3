import { join } from "node:path";
import type { Finding } from "../../core/findings.js";
import { applyWaivers } from "../../core/waivers.js";
import { baseFailures } from "../../gates/checks.js";
import { explainUncopied } from "../../gates/inspect.js";
import { waiversFor } from "../../ledger/decisions.js";
import type { Snapshot } from "../../workspace/trees.js";
import { Workspaces } from "../../workspace/workspaces.js";
import { equip } from "../equipment.js";
import type { Factory } from "../factory.js";
import type { Plan } from "../submit.js";

/** What is red on a commit and not waived for the project. It makes no run, and the outcome is cached by tree. */
export async function failuresOn(
  factory: Factory,
  { config, repository }: Plan,
  base: Snapshot,
  site: { folder: string; signal: AbortSignal },
): Promise<Finding[]> {
  const parts = { ...factory, ...(await equip(factory, repository, config)), config, signal: site.signal };
  const folder = join(site.folder, `base-${base.commit.slice(0, 12)}`);
  const context = { ...parts, base, folder, workspaces: new Workspaces({ ...parts, base, run: "base" }), notice() {} };
  const failures = await explainUncopied(context, await baseFailures(context, config.checks));
  if (failures.length === 0) return [];
  return applyWaivers(failures, await waiversFor(factory.ledger, { repository: repository.id, work: "" })).open;
}
