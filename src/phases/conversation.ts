import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentEnding } from "../core/agent-events.js";
import type { RoleSettings } from "../core/settings.js";
import { clip, fenced } from "../core/text.js";
import { isSetback } from "../dispatch/quota.js";
import { refuseIfDiskFull } from "../system/disk.js";
import type { Workspace } from "../workspace/workspace.js";
import { callAgent } from "./call-agent.js";
import type { Phase } from "./phase.js";
import type { ConversationRecord } from "./progress.js";
import { ASK_FOR_CHECKPOINT, GO_ON, joined, section } from "./prompt.js";
import { availableRole, noteSetback, type SetbackState } from "./providers.js";
import { Halt } from "./stops.js";

/** A CLI that crashes says nothing about the work, until it keeps on crashing. */
const MOST_BREAKS = 2;

const TAKE_OVER = "Its provider stopped answering. Whatever it changed is in your working folder: see `git status`.";

/** What lets an agent phase go on after its process has died. */
export interface ConversationState extends SetbackState {
  conversation: ConversationRecord | null;
  /** The conversation has had this phase's opening prompt. */
  briefed: boolean;
  /** A correction that has not been answered yet. */
  pending: string | null;
  /** The latest final message, until it has been judged. */
  answer: string | null;
  /** The latest call did not run to its end. */
  cutShort: boolean;
  /** How often a stream has broken off. */
  breaks: number;
  checkpoint: string;
  checkpoints: number;
  /** What the agent last said before its provider turned it away. */
  lastWords: string;
  calls: number;
}

export interface ConversationSetting {
  roleName: string;
  role: RoleSettings;
  opening: string;
  workspace: Workspace;
  artifacts: string;
}

/** How a turn can end for the phase: all else is dealt with here, or halts the execution. */
export type Turn = { answer: string } | { fault: string; kind: string };

/** An agent phase's talk with its agent, through interruptions, lost transcripts and full contexts. */
export class Conversation {
  constructor(
    private readonly phase: Phase<ConversationState>,
    private readonly setting: ConversationSetting,
  ) {}

  /** The agent's next final message. */
  async turn(): Promise<Turn> {
    const { phase } = this;
    for (let lost = 0; ;) {
      if (typeof phase.state.answer === "string") return { answer: phase.state.answer };
      const current = phase.state.briefed ? phase.state.conversation?.provider : undefined;
      const role = await availableRole(phase.execution.parts, this.setting.role, current);
      if (role.provider !== (current ?? this.setting.role.provider)) {
        const text = `The ${this.setting.roleName} goes to ${role.provider}, since its provider has a long wait.`;
        phase.emit({ type: "agent", event: { type: "notice", text } });
      }
      const ending = await this.#call(role);
      phase.execution.parts.signal.throwIfAborted();
      if (ending.kind === "answered") return { answer: ending.text };
      if (ending.kind === "interrupted") throw new Halt({ status: "interrupted", reason: ending.message });
      if (ending.kind === "failed") refuseIfDiskFull(this.setting.workspace.path, ending.message);
      const { breaks = 0 } = phase.state;
      if (isSetback(ending)) await noteSetback(phase, role, ending);
      else if (ending.kind === "failed" && ending.brokeOff && breaks < MOST_BREAKS) {
        phase.notice("The agent's stream broke off, so it is asked to go on.");
        phase.state.breaks = breaks + 1;
      } else if (ending.kind === "unknown-conversation" && lost++ === 0) {
        phase.notice("The conversation was not saved, so a fresh one starts on the same files.");
        phase.state.conversation = null;
      } else if (ending.kind !== "context-full" || !(await this.#checkpoint(role))) {
        return { fault: ending.message, kind: ending.kind };
      }
    }
  }

  /** Hands over to a fresh conversation, if the bound allows another. */
  async #checkpoint(role: RoleSettings): Promise<boolean> {
    const { phase } = this;
    const checkpoints = (phase.state.checkpoints ?? 0) + 1;
    if (checkpoints > phase.execution.parts.config.limits.checkpoints) return false;
    const ending = await this.#call({ ...role, contextBudget: undefined }, ASK_FOR_CHECKPOINT);
    phase.execution.parts.signal.throwIfAborted();
    if (isSetback(ending)) return noteSetback(phase, role, ending).then(() => true);
    const checkpoint =
      ending.kind === "answered" ? clip(ending.text, 16_000) : "It left no checkpoint: see `git diff HEAD`.";
    phase.notice(`The context is full: starting afresh from checkpoint ${checkpoints}.`);
    await phase.remember({ conversation: null, checkpoint, checkpoints });
    return true;
  }

  #message(continuing: boolean): string {
    const { briefed, pending, cutShort, checkpoint, lastWords } = this.phase.state;
    if (continuing && briefed && pending) return pending;
    const handOver = section("An earlier agent began this step and left this checkpoint", checkpoint);
    // A judge starts afresh: half a verdict would only sway it.
    const inherits = !continuing && this.setting.role.writes.length > 0 && lastWords !== undefined;
    const handOff = section(
      "You take over this step from another agent",
      inherits && joined(TAKE_OVER, lastWords && `It last said:\n${fenced(lastWords)}`),
    );
    // The opening is repeated after an interruption, which may have come before the transcript had it.
    return joined(this.setting.opening, handOver, handOff, cutShort ? GO_ON : "", pending ?? "");
  }

  async #call(role: RoleSettings, aside?: string): Promise<AgentEnding> {
    const { phase, setting } = this;
    const { execution, state } = phase;
    const { stateFolder, run, sandbox, config, fleet } = execution.parts;
    const { workspace, roleName, artifacts } = setting;

    const cwd = sandbox.pathOf("workspace", workspace.path);
    const earlier = state.conversation;
    const resume = earlier?.provider === role.provider && earlier.cwd === cwd;
    const id = randomUUID();
    const brought =
      resume && fleet && (await (await import("./sharing-files.js")).bringConversation(execution, earlier));
    const conversation = resume
      ? brought || earlier
      : { id, provider: role.provider, cwd, home: `runs/${run.id}/conversations/${id}` };
    const home = join(stateFolder, conversation.home);
    const prompt = execution.parts.redactor.text(aside ?? this.#message(resume));
    appendFileSync(join(phase.folder, "prompt.md"), `${prompt}\n\n`);

    using _caches = workspace.lendHome(home);
    const named = (id: string) => ({ conversation: { ...conversation, id } });
    const { ending } = await callAgent(phase, {
      provider: role.provider,
      call: {
        roleName,
        role,
        prompt,
        attempt: execution.scope.attempt,
        conversation: { id: conversation.id, resume },
        places: { ...workspace.places, home, artifacts },
        read: workspace.read,
        env: {},
        services: role.writes.length > 0 ? config.services : [],
        logFile: join(phase.folder, "agent.log"),
      },
      before: { conversation, briefed: true, cutShort: true, calls: (state.calls ?? 0) + 1 },
      onConversation: named,
      after: ({ conversationId, ending }, said) => ({
        ...named(conversationId),
        ...(isSetback(ending) && {
          calls: state.calls ?? 0,
          lastWords: said && !ending.message.includes(said) ? said : (state.lastWords ?? ""),
        }),
        ...(ending.kind === "answered" &&
          !aside && { answer: ending.text, pending: null, cutShort: false, setbacks: {}, lastWords: undefined }),
      }),
    });
    return ending;
  }
}
