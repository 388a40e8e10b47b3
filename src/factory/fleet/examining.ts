import { sql } from "kysely";
import type { Config } from "../../config/config.js";
import { plural } from "../../core/text.js";
import { canDo, runnersAtWork } from "../../engine/members.js";
import type { Fleet } from "../../fleet/fleet.js";
import { providersInUse } from "../equipment.js";
import { needsOf } from "./offers.js";

export async function describeDatabase({ ledger, address }: Fleet): Promise<string> {
  const began = performance.now();
  const { rows } = await sql<{ version: string }>`select current_setting('server_version') as version`.execute(ledger);
  const took = Math.ceil(performance.now() - began);
  return `${address.shown}: Postgres ${rows[0]?.version.split(" ")[0]}, which answered in ${took} ms`;
}

/** Whether any runner at work could execute a run with this config, and if not, what each lacks. */
export async function describeRunners({ ledger }: Fleet, config: Config): Promise<string | { warning: string }> {
  const needs = needsOf(config, providersInUse(config));
  const runners = await runnersAtWork(ledger);
  const able = runners.filter((runner) => canDo(runner, { needs: JSON.stringify(needs) }));
  const copy =
    config.copy.length > 0 ? `\nEach needs its own ${config.copy.join(", ")}, which is not checked here.` : "";
  if (able.length > 0)
    return `${plural(able.length, "runner")} can do its runs: ${able.map(({ name }) => name).join(", ")}${copy}`;
  const lacks = runners.map(
    ({ name, offers }) => `${name} lacks ${needs.filter((need) => !offers.includes(need)).join(" ")}`,
  );
  const start = `Queued runs wait for one that has ${needs.join(" ")}. Start one with: jidoka runner`;
  return { warning: ["No runner can do its runs.", ...lacks, start].join("\n") };
}
