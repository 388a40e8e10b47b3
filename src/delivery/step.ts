import { githubSettings, type GitHubSettings } from "../config/delivery.js";
import { CONFIG_FILE } from "../config/folders.js";
import { parseConfigFile } from "../config/parse.js";
import { repositoryFile } from "../config/schema.js";
import type { Delivery } from "../core/delivery.js";
import { JidokaError } from "../core/errors.js";
import { type Forge, ForgeUnavailable } from "../forge/forge.js";
import { openForge } from "../forge/open.js";
import { Remote } from "../forge/remote.js";
import type { Execution } from "../phases/execution.js";
import { type Phase, type PhaseSpec, runPhase } from "../phases/phase.js";
import { Halt } from "../phases/stops.js";

const MOST_OUTAGES = 8;
const LONGEST_BACK_OFF_MS = 15 * 60_000;

export interface StepState {
  /** The outside effect that it was last about to cause. */
  intent: string;
  outages: number;
  waitingSince: number | null;
}

const parked = (cause: string, until: number) =>
  new Halt({ status: "waiting", reason: cause, wait: { for: "time", until, cause }, parkedAt: Date.now() });

/** Ends the execution until the next poll, so that the wait holds no process and no slot. */
export async function park<S>(phase: Phase<S & StepState>, cause: string, atMost = Infinity): Promise<never> {
  const { state } = phase as Phase<StepState>;
  if (state.outages) await (phase as Phase<StepState>).remember({ outages: 0 });
  throw parked(cause, Date.now() + Math.min(atMost, phase.execution.parts.config.github.poll));
}

/** Parks, until `github.timeout` has gone by. Then a person is asked, and their resume starts the clock again. */
export async function keepWaiting<S>(waiting: Phase<S & StepState>, cause: string): Promise<never> {
  const phase = waiting as Phase<StepState>;
  const since = phase.state.waitingSince;
  if (since && Date.now() - since > phase.execution.parts.config.github.timeout) {
    await phase.remember({ waitingSince: null });
    throw new Halt({ status: "blocked", reason: `${cause} That has lasted longer than github.timeout.` });
  }
  if (!since) await phase.remember({ waitingSince: Date.now() });
  return park(phase, cause);
}

/** Records the intent, then acts. The record fails for an owner that has been fenced out, so it causes nothing. */
export async function act<S, T>(phase: Phase<S & StepState>, intent: string, effect: () => Promise<T>): Promise<T> {
  phase.execution.parts.signal.throwIfAborted();
  phase.notice(intent);
  await (phase as Phase<StepState>).remember({ intent });
  return effect();
}

async function backOff(phase: Phase<StepState>, outage: ForgeUnavailable): Promise<never> {
  const outages = (phase.state.outages ?? 0) + 1;
  await phase.remember({ outages: outages > MOST_OUTAGES ? 0 : outages });
  if (outages > MOST_OUTAGES) throw outage;
  const pause = Math.min(phase.execution.parts.config.github.poll * 2 ** (outages - 1), LONGEST_BACK_OFF_MS);
  throw parked(outage.message, Math.max(outage.until ?? 0, Date.now() + pause));
}

/**
 * A phase with effects outside. Its body starts from the top after every wait, crash and lost reply, so it looks
 * at what has already happened before it acts.
 */
export function runStep<T, S = object>(
  execution: Execution,
  spec: Omit<PhaseSpec<NoInfer<T>>, "lane"> & Partial<Pick<PhaseSpec<T>, "lane">>,
  body: (phase: Phase<S & StepState>) => Promise<T>,
): Promise<T> {
  return runPhase(execution, { lane: "code", ...spec }, (phase: Phase<S & StepState>) =>
    body(phase).catch((error: unknown) => {
      if (error instanceof ForgeUnavailable) return backOff(phase as Phase<StepState>, error);
      throw error;
    }),
  );
}

export async function forgeOf({ parts }: Execution): Promise<{ forge: Forge; remote: Remote }> {
  const forge = await openForge(parts.repository, parts.redactor);
  return { forge, remote: new Remote(parts.repository, forge) };
}

/** The delivery so far, which must have come as far as `needed`. */
export function deliveryOf<K extends keyof Delivery = never>({ progress }: Execution, ...needed: K[]) {
  const { delivery } = progress;
  if (delivery && needed.every((key) => delivery[key])) return delivery as Delivery & Required<Pick<Delivery, K>>;
  const next = "Call run.push() and run.openPull() first.";
  throw new JidokaError("bad_workflow", { message: "The workflow uses a pull request that it has not opened.", next });
}

export function advance(phase: Pick<Phase, "affect" | "effects" | "execution">, changes: Partial<Delivery>): void {
  phase.affect({ delivery: { ...(phase.effects.delivery ?? deliveryOf(phase.execution)), ...changes } });
}

/** What may spare a change its CI or its approval is read from the base, never from the checkout or the change. */
export async function policyOf({ parts }: Execution): Promise<Pick<GitHubSettings, "ci" | "autoMerge">> {
  const source = await parts.repository.text(parts.options.base, CONFIG_FILE);
  return githubSettings(parseConfigFile(CONFIG_FILE, source ?? "", repositoryFile).value.github);
}
