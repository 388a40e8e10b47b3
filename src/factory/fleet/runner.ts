import { hostname } from "node:os";
import { loadUserFile } from "../../config/load.js";
import { JidokaError } from "../../core/errors.js";
import { plural } from "../../core/text.js";
import { tellOutcomes } from "../../delivery/deploy/launches.js";
import { clonesOf } from "../../fleet/clones.js";
import { every } from "../duty.js";
import type { Factory } from "../factory.js";
import { CHORES, type Service, shift } from "../serve.js";
import { offersOf } from "./offers.js";

const CAPACITY = 4;

export interface RunnerSettings {
  name?: string;
  capacity?: number;
  labels?: string[];
}

/** Executes whatever queued runs this machine can do, until the signal has drained it. */
export async function workAsRunner(factory: Factory, service: Service, settings: RunnerSettings): Promise<void> {
  const { fleet } = factory;
  if (!fleet) {
    throw new JidokaError("no_database", {
      message: "A runner takes its work from a shared database, and JIDOKA_DATABASE_URL is not set.",
      next: "Set it to a Postgres URL. On one machine, run: jidoka serve",
    });
  }
  const { name = hostname(), labels = [] } = settings;
  const capacity = settings.capacity ?? loadUserFile(factory.env).value.serve?.parallel ?? CAPACITY;
  const offers = await offersOf(factory, labels, service.say);
  fleet.offer = { offers, capacity };
  await fleet.lease.announce({ name, warm: JSON.stringify(clonesOf(fleet)) });
  service.say(
    `Runner ${name} takes ${plural(capacity, "run")} at once from ${fleet.address.shown}: ${offers.join(" ")}`,
  );
  const failure = new AbortController();
  // If the engine cannot start, the chores must not keep the process alive.
  using _end = { [Symbol.dispose]: () => failure.abort() };
  // A deploy command outlives the process that started it.
  const deployments = every(1000, () => tellOutcomes(fleet));
  await shift(factory, service, AbortSignal.any([service.signal, failure.signal]), { ...CHORES, deployments });
}
