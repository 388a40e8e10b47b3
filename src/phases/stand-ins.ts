import type { EnvelopeSchema } from "../core/envelopes.js";
import type { Finding } from "../core/findings.js";
import type { Stop } from "../core/result.js";
import type { GateContext } from "../gates/context.js";
import type { ConversationSetting, ConversationState, Turn } from "./conversation.js";
import type { Ask } from "./execution.js";
import type { Phase } from "./phase.js";

export interface StandInAgent {
  turn(): Promise<Turn>;
  /** The gates' findings that count against the answer. */
  heed(findings: Finding[]): Finding[];
}

export interface StandInBrief {
  output: EnvelopeSchema;
  instructions?: string;
  blind?: boolean;
  workspace?: string;
  artifacts?: { write?: readonly string[] };
}

/** Who takes the place of agents, checks and people in a rehearsal. */
export interface StandIns extends NonNullable<GateContext["standIns"]> {
  agent(phase: Phase<ConversationState>, setting: ConversationSetting, brief: StandInBrief): StandInAgent;
  /** Undefined leaves the run parked. */
  person(phase: string, parked: Stop): Awaited<ReturnType<Ask>>;
}
