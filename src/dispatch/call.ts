import type { Access, Account } from "../accounts/account.js";
import { hostOf } from "../accounts/endpoint.js";
import { type Launcher, serverFiles } from "../accounts/programs.js";
import { pick } from "../core/json.js";
import { isUnexplained } from "../agents/endings.js";
import { ROLE_OPTIONS, type Support } from "../agents/support.js";
import { unknownUsage } from "../agents/common.js";
import type { Request, Translator } from "../agents/translator.js";
import type { AgentEnding, Usage } from "../core/agent-events.js";
import { codeOf, explain } from "../core/errors.js";
import type { Redactor } from "../core/redact.js";
import { secretsIn } from "../core/secret-values.js";
import type { RoleSettings } from "../core/settings.js";
import { clip } from "../core/text.js";
import { describeRefusal } from "../sandbox/network/refusals.js";
import { layersOf, type Network } from "../sandbox/sandbox.js";
import { LogFile } from "../system/log-file.js";
import { ContextMeter } from "./context-meter.js";
import { Home } from "./home.js";
import { Listener } from "./listener.js";
import { peekInto } from "./peek.js";
import { SessionFile } from "./session-file.js";
import { INTERRUPTED, Supervisor } from "./supervise.js";
import type { AgentCall, AgentOutcome } from "./types.js";

const MESSAGE_CHARACTERS = 4000;
const MOST_REFUSALS = 50;

/** What stays the same for every call of one provider. */
export interface Agent {
  translator: Translator;
  account: Account;
  launcher: Launcher;
  /** Absent for a `command` provider. */
  support: Support | undefined;
  /** The variables that the config passes on. */
  env: Record<string, string>;
  /** It learns the secrets of each call. */
  redactor: Redactor;
}

export async function callAgent(agent: Agent, call: AgentCall): Promise<AgentOutcome> {
  const { sandbox, role, limits, signal } = call;
  const unstarted = (ending: AgentEnding) => ({ ending, usage: unknownUsage(), conversationId: call.conversation.id });
  const objection = agent.translator.objection?.(peekInto(layersOf(call.places)));
  if (objection) return unstarted({ kind: "failed", message: objection });
  let access: Access;
  try {
    access = await agent.account.access({
      gatewayUrl: sandbox.gatewayUrl,
      model: role.model,
      forMs: limits.totalMs,
      signal,
    });
  } catch (error) {
    if (signal.aborted) return unstarted(INTERRUPTED);
    if (codeOf(error) === "provider_no_login") return unstarted({ kind: "auth", message: explain(error) });
    if (codeOf(error) === "provider_unreachable") return unstarted({ kind: "overloaded", message: explain(error) });
    throw error;
  }
  if (signal.aborted) return unstarted(INTERRUPTED);
  const outcome = await run(agent, call, access);
  if (outcome.ending.kind !== "auth" || !access.outdated?.()) return outcome;
  const message = "The login's token expired or was replaced during the call. The next call gets a new one.";
  return { ...outcome, ending: { kind: "overloaded", message } };
}

async function run(agent: Agent, call: AgentCall, access: Access): Promise<AgentOutcome> {
  const { translator, support, redactor } = agent;
  const { sandbox, role, places } = call;
  const paths = {
    workspace: sandbox.pathOf("workspace", places.workspace),
    home: sandbox.pathOf("home", places.home),
    artifacts: sandbox.pathOf("artifacts", places.artifacts),
  };
  const home = new Home(places.home);
  using hook =
    support?.hook && needsHook(call)
      ? new (await import("./write-hook.js")).WriteHook(home, role.writes, paths)
      : undefined;
  const request: Request = { ...call, paths, settings: access.settings ?? {}, hook: hook?.request };
  const invocation = translator.invoke(request);
  const reader = translator.reader(request);
  const servers = Object.values(role.mcp);
  redactor.add([
    ...access.secrets,
    ...servers.flatMap((server) => ("env" in server ? secretsIn(server.env ?? {}) : [])),
  ]);
  const priced = (usage: Usage): Usage => ({
    ...usage,
    estimated: usage.usd !== null && access.outdated !== undefined,
  });
  const meter = role.contextBudget === undefined ? undefined : new ContextMeter(role.contextBudget);
  const supervisor = new Supervisor();

  let began = false;

  using log = new LogFile(call.logFile);
  using session = translator.sessions ? new SessionFile(home, translator.sessions) : undefined;
  const listener: Listener = new Listener(call.conversation.id, {
    reader,
    fragments: translator.fragments,
    session,
    redactor,
    log,
    onEvent(event) {
      began ||= event.type === "conversation";
      meter?.hear(event, listener.printed);
      if (meter?.nearlyFull) hook?.closeWorkspace();
      const betweenTools = event.type === "tool-ended" && !listener.toolAnnounced;
      if (betweenTools && (hook ? meter?.full : meter?.nearlyFull) && meter) supervisor.stopSoon(meter.ending);
      call.onEvent(event.type === "usage" ? { ...event, usage: priced(event.usage) } : event);
    },
  });
  for (const name of support ? ignoredOptions(role, support) : []) {
    listener.notice(`roles.${call.roleName}.${name} has no effect on ${support?.title}.`);
  }

  const launch = agent.launcher({ host: layersOf(places), inside: paths.workspace });
  const mcp = serverFiles(servers);
  const env = { ...call.env, ...agent.env, ...access.env, ...invocation.env };
  const files = Object.entries({ ...access.files, ...invocation.files });
  let code: number;
  try {
    for (const [path, content] of files) home.write(path, content);
    const child = await sandbox.start({
      argv: [...launch.argv, ...invocation.args],
      places,
      workspaceWritable: role.writes.length > 0,
      read: [...call.read, ...launch.read, ...mcp.read, ...role.extensions],
      programs: [...launch.programs, ...mcp.programs, ...(hook ? [process.execPath] : [])],
      env: pick(env, Object.keys(env)),
      network: networkOf(call, access, (text) => supervisor.attempt(() => listener.notice(text))),
      services: call.services,
      plain: !support,
      signal: call.signal,
    });
    code = await supervisor.run(child, invocation.stdin, listener, call);
  } catch (error) {
    if (error !== call.signal.reason) throw error;
    return { ending: INTERRUPTED, usage: unknownUsage(), conversationId: listener.conversationId };
  } finally {
    for (const [path] of files) home.clear(path);
  }

  const exit = listener.end(code);
  let ending = supervisor.stopped ?? reader.ending(exit, Date.now());
  if (began && isUnexplained(ending)) ending = { ...ending, brokeOff: true };
  if (meter && hook?.askedForCheckpoint && ending.kind === "answered") ending = meter.ending;
  return { ending: redacted(ending, redactor), usage: priced(reader.usage()), conversationId: listener.conversationId };
}

/** A read-only role needs none where a mount refuses its writes. */
const needsHook = ({ role: { writes, contextBudget }, sandbox }: AgentCall) =>
  writes.length === 0 ? sandbox.type === "none" : contextBudget !== undefined || writes.some((glob) => glob !== "**");

function ignoredOptions(role: RoleSettings, support: Support): string[] {
  const isSet = (value: string | object | undefined) => value !== undefined && Object.keys(value).length > 0;
  return ROLE_OPTIONS.filter((name) => !support.options.includes(name) && isSet(role[name]));
}

function networkOf({ role, roleName }: AgentCall, access: Access, notice: (text: string) => void): Network {
  const servers = Object.values(role.mcp).flatMap((server) => ("url" in server ? [hostOf(server.url)] : []));
  const refused = new Set<string>();
  return {
    hosts: [...access.hosts, ...servers, ...role.network],
    registries: role.writes.length > 0,
    gateway: access.gateway,
    onRefusal(target, reason) {
      if (refused.has(target) || refused.size >= MOST_REFUSALS) return;
      refused.add(target);
      notice(describeRefusal(target, reason, `roles.${roleName}.network`));
    },
  };
}

function redacted(ending: AgentEnding, redactor: Redactor): AgentEnding {
  if (ending.kind === "answered") return { ...ending, text: redactor.text(ending.text) };
  return { ...ending, message: clip(redactor.text(ending.message), MESSAGE_CHARACTERS) };
}
