import type { RoleSettings } from "../core/settings.js";
import {
  afterSetback,
  type Candidate,
  chooseProvider,
  describePause,
  latest,
  NO_SETBACKS,
  type Pause,
  reservePause,
  type Setback,
  type Tally,
} from "../dispatch/quota.js";
import { pausesOn, recordPause, windowsOf } from "../dispatch/quota-store.js";
import type { ExecutionParts } from "./execution.js";
import type { Phase } from "./phase.js";
import { Halt } from "./stops.js";

export interface SetbackState {
  /** By provider. */
  setbacks: Record<string, Tally>;
}

const accountOf = async (parts: ExecutionParts, role: RoleSettings) =>
  (await parts.provider(role.provider)).accountFor(role.model).id;

const blocked = (provider: string, pause: Pause) =>
  new Halt({
    status: "blocked",
    reason: describePause(provider, pause),
    limit: pause.cause === "login" ? "login" : "quota",
  });

/** The role on its fallback. A model's name stays behind, and so do tools and extensions that another CLI would not know. */
function onFallback({ config: { providers } }: ExecutionParts, role: RoleSettings): RoleSettings | undefined {
  const { provider, fallback = provider } = role;
  if (fallback === provider) return undefined;
  const foreign = providers[fallback]?.type !== providers[provider]?.type;
  return { ...role, provider: fallback, model: undefined, ...(foreign && { tools: undefined, extensions: [] }) };
}

async function candidate(parts: ExecutionParts, role: RoleSettings, now: number): Promise<Candidate> {
  const { ledger, config, run } = parts;
  const account = await accountOf(parts, role);
  const reserve = config.providers[role.provider]?.reserve;
  // A person who starts a run may well have logged in again, and only a call can tell.
  const pauses = (await pausesOn(ledger, account)).filter(({ cause }) => run.served || cause !== "login");
  const reserved = reservePause(reserve ? await windowsOf(ledger, account) : [], reserve, now);
  return { provider: role.provider, pause: latest([...pauses, reserved], now) };
}

/** The role as it can be called now, with `current` kept if it can be. Halts if it has to wait. */
export async function availableRole(
  parts: ExecutionParts,
  role: RoleSettings,
  current?: string,
): Promise<RoleSettings> {
  const now = Date.now();
  const spare = onFallback(parts, role);
  const [first, other] = spare && current === spare.provider ? [spare, role] : [role, spare];
  const choice = chooseProvider(
    await candidate(parts, first, now),
    other && (await candidate(parts, other, now)),
    parts.config.limits.fallbackAfter,
    now,
  );
  if (choice.next === "call") return other?.provider === choice.provider ? other : first;
  const { provider, pause } = choice;
  if (choice.next === "stop") throw blocked(provider, pause);
  const wait = { for: "time" as const, until: pause.until, cause: pause.cause };
  throw new Halt({ status: "waiting", reason: describePause(provider, pause), wait });
}

/** Pauses the account for every run. Halts if the setback is one for a person. */
export async function noteSetback(phase: Phase<SetbackState>, role: RoleSettings, setback: Setback): Promise<void> {
  const { parts } = phase.execution;
  const { provider } = role;
  const account = await accountOf(parts, role);
  const reported =
    parts.run.served === 1 && (await pausesOn(parts.ledger, account)).some(({ cause }) => cause === "login");
  const circumstances = { now: Date.now(), chance: Math.random(), backOff: parts.config.limits.backOff, reported };
  const { setbacks = {} } = phase.state;
  const { pause, tally, stop } = afterSetback(setback, setbacks[provider] ?? NO_SETBACKS, circumstances);
  await phase.remember({ setbacks: { ...setbacks, [provider]: tally } }, (ledger) =>
    recordPause(ledger, { account, provider }, pause),
  );
  if (stop) throw blocked(provider, pause);
}
