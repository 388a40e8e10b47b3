import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { openSandbox } from "../../src/sandbox/open.js";
import { findProgram } from "../../src/system/files.js";
import { scratch, writeFiles } from "../support/scratch.js";

export const onLinux = process.platform === "linux";

/** A made-up user with a home folder, a checkout and a state folder, and a sandbox opened as that user. */
export async function bench({
  settings = {},
  env = () => ({}),
  files = {},
  before = () => {},
  open = openSandbox,
} = {}) {
  const folder = scratch();
  const root = folder.path;
  const user = join(root, "user");
  const stateFolder = join(root, "state");
  const checkout = join(user, "checkout");
  const places = Object.fromEntries(["workspace", "home", "artifacts"].map((name) => [name, join(stateFolder, name)]));
  for (const path of [checkout, ...Object.values(places)]) mkdirSync(path, { recursive: true });
  writeFiles(user, files);
  before(user);
  const host = { env: { PATH: process.env.PATH, HOME: user, ...env(user) }, stateFolder, hide: [checkout] };
  const all = { type: "auto", read: [], ...settings };
  const sandbox = await open(all, host).catch((error) => {
    folder[Symbol.dispose]();
    throw error;
  });
  const refusals = [];
  const commandOf = (script, { network, ...more } = {}) => ({
    argv: ["/bin/sh", "-c", script],
    places,
    workspaceWritable: true,
    network: { hosts: [], onRefusal: (target, reason) => refusals.push(`${target} ${reason}`), ...network },
    ...more,
  });
  const start = (script, more) => sandbox.start(commandOf(script, more));
  const run = async (script, { input, ...more } = {}) => finish(await start(script, more), input);
  return { ...folder, root, user, checkout, places, host, settings: all, sandbox, refusals, commandOf, start, run };
}

export async function finish(process, input) {
  process.stdin.end(input);
  const [out, err, code] = await Promise.all([text(process.stdout), text(process.stderr), process.exited]);
  return { out, err, code };
}

/** A server on this network namespace's loopback that records what it is asked. */
export async function listener(answer = (_request, response) => response.end("hello"), tls, address = "127.0.0.1") {
  const requests = [];
  const handle = (request, response) => {
    requests.push(request);
    answer(request, response);
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  await once(server.listen(0, address), "listening");
  const { port } = server.address();
  return {
    server,
    port,
    requests,
    url: `${tls ? "https" : "http"}://${address}:${port}`,
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A self-signed certificate for the loopback and `*.example.test`, as a company's own authority would give. */
export function certificate() {
  using folder = scratch();
  const options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test";
  const names = "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:*.example.test";
  execFileSync("openssl", [...options.split(" "), "-addext", names], { cwd: folder.path, stdio: "ignore" });
  return Object.fromEntries(["key", "cert"].map((name) => [name, readFileSync(join(folder.path, name), "utf8")]));
}

const processes = () =>
  [...execFileSync("ps", ["-Aww", "-o", "pid=,args="], { encoding: "utf8" }).matchAll(/^ *(\d+) (.*?) *$/gm)].map(
    ([, pid, args]) => ({ pid: Number(pid), args }),
  );

/** Has a bench start bubblewrap by a path of its own, since nothing else in its arguments tells whose it is. */
export const withOwnBubblewrap = (options = {}) => ({
  ...options,
  before(user) {
    options.before?.(user);
    mkdirSync(join(user, "own"));
    if (onLinux) symlinkSync(findProgram("bwrap", process.env), join(user, "own/bwrap"));
  },
  env(user) {
    const env = options.env?.(user);
    return { ...env, PATH: `${user}/own:${env?.PATH ?? process.env.PATH}` };
  },
});

export const bubblewrapsOf = ({ user }) =>
  processes().flatMap(({ pid, args }) => (args.startsWith(`${user}/own/bwrap`) ? pid : []));

/** A `sleep` that can be told from every other process on the machine. */
export function sleeper() {
  const command = `sleep 600.${randomInt(1e9)}`;
  return {
    command,
    /** One child that ignores SIGTERM, and one in a session of its own whose parent has gone. */
    stubborn: `(trap '' TERM HUP; exec ${command}) & (perl -MPOSIX -e 'setsid; exec @ARGV' ${command} &);`,
    running: () => processes().filter(({ args }) => args === command).length,
    /** Also the processes that lead to it. */
    mentions: () => processes().filter(({ args }) => args.includes(command)).length,
  };
}
