import type { AgentEnding, AgentEvent } from "../core/agent-events.js";

const NEARLY = 0.9;
const CHARACTERS_PER_TOKEN = 4;

/** Compares a conversation's size with a role's context budget. */
export class ContextMeter {
  readonly #budget: number;
  #reported: number | null = null;
  #printed = 0;

  constructor(budget: number) {
    this.#budget = budget;
  }

  hear(event: AgentEvent, printed: number): void {
    if (event.type === "usage") this.#reported = event.usage.contextTokens ?? this.#reported;
    this.#printed = printed;
  }

  /** Where the CLI reports no size, it is estimated from what this call has printed. */
  get #tokens(): number {
    return this.#reported ?? Math.round(this.#printed / CHARACTERS_PER_TOKEN);
  }

  get nearlyFull(): boolean {
    return this.#tokens >= this.#budget * NEARLY;
  }

  get full(): boolean {
    return this.#tokens >= this.#budget;
  }

  get ending(): AgentEnding {
    const size = `${this.#reported === null ? "about " : ""}${this.#tokens}`;
    return { kind: "context-full", message: `The context holds ${size} tokens of a budget of ${this.#budget}.` };
  }
}
