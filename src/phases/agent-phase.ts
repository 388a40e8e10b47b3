import { mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import { suggest } from "../config/parse.js";
import { jsonSchemaOf, readEnvelope } from "../core/envelope-text.js";
import type { Build, Envelope, EnvelopeSchema } from "../core/envelopes.js";
import { JidokaError } from "../core/errors.js";
import { blocking, type Finding, finding } from "../core/findings.js";
import { faults, PhaseFailed } from "../core/report.js";
import type { RoleSettings } from "../core/settings.js";
import { clip } from "../core/text.js";
import type { Gate } from "../gates/claims.js";
import { protectionOf } from "../gates/protected.js";
import { decisionsOn } from "../ledger/decisions.js";
import type { Workspace } from "../workspace/workspace.js";
import { applyGates } from "./agent-gates.js";
import { collectArtifacts, layOutArtifacts } from "./artifacts.js";
import { Conversation, type ConversationState } from "./conversation.js";
import type { Execution } from "./execution.js";
import { type Phase, runPhase } from "./phase.js";
import { correction, describeFindings, openingPrompt, sendsBack } from "./prompt.js";
import { Halt, stopFor } from "./stops.js";
import { applyFix, filesSoFar, preparedWorkspace, saveFiles, workspaceFor } from "./writing.js";

export interface AgentSpec<E extends Envelope> {
  name: string;
  role: string;
  output: EnvelopeSchema<E>;
  instructions?: string;
  input?: unknown;
  gates?: readonly Gate<E>[];
  /** Gate findings are corrected in the same conversation, like a wrong envelope. Otherwise they fail the phase. */
  correctGates?: boolean;
  corrections?: number;
  /** Go on in the role's latest conversation. */
  continued?: boolean;
  /** Nothing that it writes in the repository is kept. In `scratch` it can write all the same. */
  workspace?: "read-only" | "scratch";
  artifacts?: { read?: readonly string[]; write?: readonly string[] };
  mayDoNothing?: boolean;
  /** A judge: read-only, given nothing that another agent wrote, and heard whatever its status. */
  blind?: boolean;
  /** Without a valid answer the run is blocked, and a resume asks afresh. */
  indispensable?: boolean;
  /** Input that follows from the tree, and is worked out only if the phase is not replayed. */
  lateInput?: () => Promise<string>;
}

interface AgentState extends ConversationState {
  corrections: number;
  /** The first reply that had no envelope. It may be a question. */
  firstReply: string;
  artifactsLaidOut: boolean;
}

type AgentPhase = Phase<AgentState>;

const refusal = (summary: string, status: Envelope["status"] = "fail") =>
  new PhaseFailed("refused", { status, summary, passed: false, findings: [] });

const stepOf = ({ role, name }: { role: string; name: string }) => `${role} ${name}`;

function roleOf({ parts: { config } }: Execution, name: string): RoleSettings {
  const role = Object.hasOwn(config.roles, name) ? config.roles[name] : undefined;
  if (role) return role;
  const message = `The workflow names an unknown role, "${name}".${suggest(name, Object.keys(config.roles))}`;
  throw new JidokaError("unknown_role", { message, next: "Add it under roles in .jidoka/config.yaml." });
}

async function openWorkspace(phase: AgentPhase, writes: boolean, scratch: boolean): Promise<Workspace> {
  const { workspaces, options, sandbox } = phase.execution.parts;
  const start = writes ? await filesSoFar(phase) : phase.input;
  const cwd = phase.state.conversation?.cwd;
  if (cwd && sandbox.pathOf("workspace", "") === "") workspaces.prefer(cwd);
  return (writes || scratch ? preparedWorkspace : workspaceFor)(phase, start, writes ? options.base : start);
}

async function noteOwnFiles(phase: AgentPhase, role: string): Promise<void> {
  const { progress, parts } = phase.execution;
  const changes = await parts.repository.changes(phase.input, phase.effects.head ?? phase.input);
  const own = new Set([...(progress.ownFiles[role] ?? []), ...changes.map(({ path }) => path)]);
  phase.affect({ ownFiles: { [role]: [...own] } });
}

function noteClaims(phase: AgentPhase, envelope: Envelope & Partial<Build>): void {
  const { summary, commitMessage, removedTests = [], protectedEdits = [] } = envelope;
  phase.affect({
    // The first to change files says what the change is; a later documenter or repair does not retitle it.
    ...(phase.execution.progress.summary === undefined || commitMessage ? { summary } : {}),
    ...(commitMessage?.trim() ? { commitMessage } : {}),
    declaredTests: Object.fromEntries(removedTests.map(({ name, reason }) => [name, reason])),
    declaredPaths: Object.fromEntries(protectedEdits.map(({ path, reason }) => [posix.normalize(path), reason])),
  });
}

function withoutEnvelope(phase: AgentPhase, role: string, problem: string): PhaseFailed {
  const said = clip(phase.state.firstReply?.trim() ?? "", 4000);
  if (said && !phase.effects.head) return refusal(`The ${role} changed nothing and gave no envelope. It said: ${said}`);
  return faults([
    finding({ gate: "envelope", message: `The ${role} gave no valid envelope: ${problem}`, evidence: said }),
  ]);
}

async function converse<E extends Envelope>(phase: AgentPhase, spec: AgentSpec<E>, role: RoleSettings): Promise<E> {
  const { execution } = phase;
  const { sandbox, config, ledger, run, options } = execution.parts;
  const { blind = false, gates = [], corrections = config.limits.corrections } = spec;
  const writes = role.writes.length > 0;
  const scratch = spec.workspace === "scratch";
  const schema = jsonSchemaOf(spec.output);

  const artifacts = join(phase.folder, "artifacts");
  const readable = blind ? [] : spec.artifacts?.read;
  const handOffs = Object.entries(execution.progress.artifacts).filter(([name]) => readable?.includes(name) ?? true);
  const given = handOffs.map(([name]) => name);
  if (!phase.state.artifactsLaidOut) await layOutArtifacts(phase, artifacts, Object.fromEntries(handOffs));
  mkdirSync(artifacts, { recursive: true });
  phase.state.artifactsLaidOut = true;
  const latest = execution.progress.conversations[spec.role];
  const revising = options.revision !== undefined && latest?.id === options.start?.conversations?.[spec.role]?.id;
  if (phase.state.conversation === undefined && !blind && (spec.continued ?? revising))
    phase.state.conversation = latest;

  const notes = (await decisionsOn(ledger, run).where("kind", "=", "note").execute()).map(({ reason }) => reason);
  const artifactFolder = sandbox.pathOf("artifacts", artifacts);
  const briefing = Promise.resolve(spec.lateInput?.() ?? spec.input).then((input) =>
    openingPrompt(execution, { ...spec, input, role, schema, blind, scratch, given, artifactFolder, notes }),
  );
  briefing.catch(() => {}); // Awaited below, once the workspace that is made meanwhile can be given back.
  using workspace = await openWorkspace(phase, writes, scratch);
  const setting = {
    roleName: spec.role,
    role: scratch ? { ...role, writes: ["**"] } : role,
    opening: await briefing,
    workspace,
    artifacts,
  };
  const standIn = execution.parts.standIns?.agent(phase, setting, spec);
  const conversation = standIn ?? new Conversation(phase, setting);
  // By then the agent has been started. The guards meet any fault again.
  if (writes && !standIn) setImmediate(() => void protectionOf(phase.gateContext).catch(() => {}));

  for (;;) {
    if (writes) workspace.guard(phase.ref);
    let refused: Finding[] = [];
    const turn = await conversation.turn().finally(async () => {
      if (writes) refused = await saveFiles(phase, workspace, role.writes, `the ${spec.role}`);
    });
    if (writes) await noteOwnFiles(phase, spec.role);
    if (!blind) {
      refused.push(...(await collectArtifacts(phase, artifacts, spec.role, spec.artifacts?.write)));
      if (phase.state.conversation) phase.affect({ conversations: { [spec.role]: phase.state.conversation } });
    }
    if ("fault" in turn) {
      const message = `The ${spec.role} did not finish: ${turn.fault}`;
      throw faults([finding({ gate: "agent", key: turn.kind, message }), ...refused]);
    }
    if (refused.length > 0) throw faults(refused);

    // An agent may name a file by its full path, which means something only in its own sandbox.
    const answer = turn.answer.replaceAll(`"${sandbox.pathOf("workspace", workspace.path)}/`, '"');
    const reading = readEnvelope(answer, spec.output);
    const mayCorrect = (phase.state.corrections ?? 0) < corrections;
    let problem: string;
    if ("problem" in reading) {
      phase.state.firstReply ??= turn.answer;
      if (!mayCorrect) throw withoutEnvelope(phase, spec.role, reading.problem);
      problem = reading.problem;
    } else {
      const { envelope } = reading;
      const idle = envelope.status === "nothing_to_do" && (spec.mayDoNothing ?? sendsBack(spec.input));
      // These very files have passed this step's gates, so there is no new claim to check.
      const { tree } = phase.effects.head ?? phase.input;
      if (idle && execution.gated.get(stepOf(spec)) === tree) return envelope;
      if (envelope.status !== "success" && !idle && !blind) {
        const verb = envelope.status === "fail" ? "could not do it" : "found nothing to do";
        throw refusal(`The ${spec.role} ${verb}: ${envelope.summary}`, envelope.status);
      }
      if (writes) noteClaims(phase, envelope);
      if (writes) await applyFix(phase, workspace, role.writes);
      const found = await applyGates(phase, spec.role, envelope, gates);
      const findings = standIn?.heed(found) ?? found;
      if (blocking(findings).length === 0) return envelope;
      if (!mayCorrect || !spec.correctGates) throw faults(findings);
      problem = describeFindings(blocking(findings));
    }
    phase.notice(`Asking for a correction: ${problem}`);
    const made = (phase.state.corrections ?? 0) + 1;
    await phase.remember({ answer: null, corrections: made, pending: correction(problem, schema) });
  }
}

/** One agent phase: its envelope, the number of calls that it took, and the provider that answered. */
export async function runAgent<E extends Envelope>(
  execution: Execution,
  spec: AgentSpec<E>,
): Promise<{ envelope: E; calls: number; provider: string }> {
  let role: RoleSettings;
  try {
    role = { ...roleOf(execution, spec.role), ...((spec.blind || spec.workspace) && { writes: [] }) };
  } catch (error) {
    return execution.halt(stopFor(error, execution.parts.signal));
  }
  const input = [spec.instructions, spec.input];
  const about = { name: spec.name, lane: "agent" as const, role: spec.role, input, writes: role.writes.length > 0 };
  const describe = ({ envelope }: { envelope: E }) => envelope.summary;
  const answer = await runPhase(execution, { ...about, describe }, async (phase: AgentPhase) => {
    try {
      const envelope = await converse(phase, spec, role);
      return { envelope, calls: phase.state.calls ?? 0, provider: phase.state.conversation?.provider ?? role.provider };
    } catch (error) {
      if (!(error instanceof PhaseFailed) || !spec.indispensable) throw error;
      phase.state = {};
      await phase.remember({});
      throw new Halt({ status: "blocked", reason: `There is no verdict. ${error.message}` });
    }
  });
  execution.gated.set(stepOf(spec), execution.progress.head.tree);
  if (answer.envelope.status === "nothing_to_do" && sendsBack(spec.input))
    execution.dispute = `The ${spec.role} found nothing to repair: "${answer.envelope.summary}"`;
  return answer;
}
