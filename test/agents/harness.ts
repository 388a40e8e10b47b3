import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { openProvider } from "../../src/dispatch/provider.js";
import { openSandbox } from "../../src/sandbox/open.js";
import { realCli } from "../support/real-clis.js";
import { scratch, writeFiles } from "../support/scratch.js";

export const ROLE = { provider: "it", prompt: "", extensions: [], mcp: {}, writes: ["**"], network: [] };

/** A user with an empty home, and a workspace in which providers are called inside the real sandbox. */
export function desk() {
  const folder = scratch();
  const at = (...path) => join(folder.path, ...path);
  const places = { workspace: at("state/workspace"), home: at("state/home"), artifacts: at("state/artifacts") };
  for (const path of [...Object.values(places), at("user"), at("repository")]) mkdirSync(path, { recursive: true });
  const env = { HOME: at("user"), PATH: `${at("bin")}:${dirname(process.execPath)}:/usr/bin:/bin` };
  const host = { env, stateFolder: at("state"), repository: at("repository") };
  const open = (settings) => openProvider("it", { env: [], ...settings }, host);
  let calls = 0;

  async function call(provider, { role = {}, limits = {}, onEvent = () => {}, keepEvents = true, ...rest } = {}) {
    const events = [];
    const logFile = rest.logFile ?? at(`state/${++calls}.log`);
    const outcome = await provider.call({
      sandbox: rest.sandbox ?? (await openSandbox({ type: "auto", read: [] }, { ...host, hide: [host.repository] })),
      roleName: "builder",
      role: { ...ROLE, ...role },
      attempt: 1,
      prompt: "Do the task.",
      conversation: { id: randomUUID(), resume: false },
      places,
      read: [],
      env: {},
      services: [],
      logFile,
      limits: { totalMs: 110_000, idleMs: 110_000, ...limits },
      signal: new AbortController().signal,
      onEvent: (event) => void (keepEvents && events.push(event), onEvent(event)),
      ...rest,
    });
    return { ...outcome, events, log: !rest.logFile && existsSync(logFile) ? readFileSync(logFile, "utf8") : "" };
  }

  return {
    ...folder,
    at,
    env,
    host,
    places,
    open,
    call,
    write: (files) => writeFiles(folder.path, files),
    read: (path) => (existsSync(at(path)) ? readFileSync(at(path), "utf8") : undefined),
    /** A real CLI, pointed at a scripted model. */
    async real(type, model, options) {
      const cli = realCli(type, model, options);
      writeFiles(env.HOME, cli.files);
      Object.assign(env, cli.env, options?.env);
      const provider = await open(cli.provider);
      return { provider, call: (more = {}) => call(provider, { ...more, role: { ...cli.role, ...more.role } }) };
    },
    /** A `command` provider that runs this shell script. */
    script(body, settings = {}) {
      writeFiles(folder.path, { "tools/agent.sh": body });
      return open({ type: "command", argv: ["sh", at("tools/agent.sh")], ...settings });
    },
    /** A `claude` provider whose program is this shell script. */
    fakeClaude(body) {
      writeFiles(folder.path, { "fake/claude": `#!/bin/sh\n${body}` });
      env.ANTHROPIC_API_KEY ??= "made-up-key";
      return open({ type: "claude", bin: at("fake/claude") });
    },
  };
}
