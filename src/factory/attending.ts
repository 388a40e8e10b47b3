import { getWork, type RunRow } from "../ledger/runs.js";
import type { Factory } from "./factory.js";
import type { Source } from "./submit.js";

/** A run that is over sooner is not worth starting a program for. */
const AWAKE_AFTER_MS = 2000;

/** Keeps the machine from idle sleep while a process drives a run, until disposal. */
export function awakeSoon(factory: Factory): Disposable {
  let hold: Promise<Disposable | undefined> | undefined;
  const start = () => import("./keep-awake.js").then(({ keepAwake }) => keepAwake(factory)).catch(() => undefined);
  const timer = setTimeout(() => void (hold = start()), AWAKE_AFTER_MS);
  return {
    [Symbol.dispose]() {
      clearTimeout(timer);
      void hold?.then((held) => held?.[Symbol.dispose]());
    },
  };
}

/** Says why a run must not execute now. Only a backlog's runs are held: a person who types `run` means now. */
export async function holdsOf(
  factory: Factory,
  { work }: RunRow,
): Promise<(run: RunRow) => Promise<string | undefined>> {
  const { kind } = JSON.parse((await getWork(factory.ledger, work)).source) as Source;
  if (kind !== "backlog") return async () => undefined;
  const { holdOnIssue } = await import("./backlog-holds.js");
  // Half an edit to the user's config must not end the night.
  return (run) => holdOnIssue(factory, run).catch(() => undefined);
}
