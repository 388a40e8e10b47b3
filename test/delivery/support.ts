import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect } from "vitest";
import { readText } from "../../src/system/files.js";
import { testFactory, until } from "../support/factory.js";
import { fakeGitHub, WEBHOOK_SECRET } from "../support/fake-github.js";
import { writeFiles } from "../support/scratch.js";

/** The product that is shipped: a service that names its commit, and is sick if value.txt says so. */
const SERVICE = `
const sick = process.env.VALUE.includes("sick");
require("node:http")
  .createServer((_, reply) => reply.writeHead(sick ? 500 : 200).end(sick ? "the database is gone" : process.env.COMMIT))
  .listen(0, "127.0.0.1", function () { console.log(this.address().port); });
`;

export const FILES = { "value.txt": "start\n", "check.sh": "! grep broken value.txt\n", "service.cjs": SERVICE };

const PLANNER = `echo "Change the value." > "$JIDOKA_ARTIFACTS/plan.md"; say '"artifacts":["plan.md"]'`;

export const APPENDS = "echo more >> value.txt; built";

export const pr = (factory) => factory.jidoka("run", "-w", "pr", "Fix the value");

export const AUTO_MERGE = { autoMerge: { paths: ["*.txt"], maxLines: 10 } };

/** `ship` from its build on, for tests that are not about the plan. */
export const UNPLANNED = `
import { defineWorkflow, envelopes } from "jidoka";
export default defineWorkflow(async (run) => {
  const made = await run.rounds(async (input) => {
    if (!input?.passed) await run.agent("build", { role: "builder", input, output: envelopes.build });
    const checks = await run.check();
    if (!checks.passed) return checks;
    await run.push();
    await run.openPull();
    await run.merge();
    return checks;
  });
  const { passed, summary } = made.passed ? await run.deploy() : made;
  return run.finish({ accepted: passed, reason: summary });
});
`;

/** A real process that runs one commit's service at a time, behind an address that stays the same. */
async function hostService(github) {
  let running;
  const front = createServer((_, reply) =>
    reply.writeHead(running ? 307 : 503, running && { location: `http://127.0.0.1:${running.port}/` }).end(),
  );
  await once(front.listen(0, "127.0.0.1"), "listening");
  const children = [];
  return {
    url: `http://127.0.0.1:${front.address().port}/`,
    async run(commit) {
      const env = { COMMIT: commit, VALUE: github.git("show", `${commit}:value.txt`) };
      const child = spawn(process.execPath, ["-e", github.git("show", `${commit}:service.cjs`)], { env });
      children.push(child);
      const [port] = await once(child.stdout, "data");
      running?.child.kill();
      running = { child, port: Number(port) };
    },
    close() {
      for (const child of children) child.kill();
      front.closeAllConnections();
      front.close();
    },
  };
}

/**
 * A test factory whose origin is a fake GitHub. With `deploy`, a service runs the first commit and hears deployments.
 * `make` may be `testFleet`.
 */
export async function deliveringFactory({
  github: settings,
  deploy,
  agents,
  files,
  config,
  env,
  make = testFactory,
} = {}) {
  const github = await fakeGitHub();
  const service = deploy && (await hostService(github));
  const factory = make({
    files: { ...FILES, ...files },
    agents: { planner: PLANNER, ...agents },
    env: { ...github.env, ...env },
    config: {
      github: { poll: "20ms", ...settings },
      ...(deploy && { deploy: { health: service.url, grace: "50ms", ...deploy } }),
      ...config,
    },
  });
  factory.git("remote", "add", "origin", github.url);
  factory.git("push", "-q", github.bare, "main");
  if (service) {
    await service.run(github.tip("main"));
    github.onDeployment = async (deployment) => {
      await service.run(deployment.sha);
      github.report(deployment, "success");
    };
  }
  const dispose = factory[Symbol.asyncDispose];
  return Object.assign(factory, {
    github,
    service,
    setAgents: (
      (set) => (roles) =>
        set({ planner: PLANNER, ...roles })
    )(factory.setAgents),
    /** Starts the workflow `unplanned`. */
    ship(...args) {
      factory.write({ ".jidoka/workflows/unplanned.ts": UNPLANNED });
      return factory.jidoka("run", "-w", "unplanned", ...(args.length > 0 ? args : ["Fix the value"]));
    },
    async approve({ run, wait }) {
      expect(wait?.for).toBe("approval");
      await factory.jidoka("approve", run);
      return factory.jidoka("resume", run);
    },
    async [Symbol.asyncDispose]() {
      service?.close();
      await dispose().finally(() => github[Symbol.asyncDispose]());
    },
  });
}

/** Does something once, at the first request that is for this operation or has this effect. */
export function onceAt(github, what, when, action) {
  const earlier = github.interfere;
  const trap = { sprung: false };
  github.interfere = (request, moment) => {
    if (trap.sprung || moment !== when || ![request.id, request.effect].includes(what)) return earlier(request, moment);
    trap.sprung = true;
    return action(request);
  };
  return trap;
}

/** A delivering factory with its intake on and a server running. `user` is the text of the user's own config. */
export async function servingFactory({ user = "", ...options }) {
  const factory = await deliveringFactory({ ...options, env: { JIDOKA_WEBHOOK_SECRET: WEBHOOK_SECRET } });
  writeFiles(factory.home, { ".config/jidoka/config.yaml": user });
  let server;
  const statusOf = (number) =>
    factory.github.comments.find((each) => each.number === number && each.by === "operator")?.body;
  const serving = Object.assign(factory, {
    statusOf,
    said: (number, words) =>
      until(() => statusOf(number)?.includes(words)).catch(() =>
        expect.fail(`${statusOf(number)}\n${server.seen.stderr}`),
      ),
    async startServer() {
      server = factory.start(["serve", "--port", "0"]);
      await until(() => server.seen.stderr.includes("Serving"));
    },
    webhookUrl: async () => `${(await until(() => /http:\/\/[^/]+/.exec(server.seen.stdout)))[0]}/webhooks/github`,
    /** The CPU time that the server has used, from Linux's ticks of 10 ms. */
    serverCpuMs() {
      const [user, system] = readText(`/proc/${server.child.pid}/stat`).split(") ")[1].split(" ").slice(11);
      return 10 * (Number(user) + Number(system));
    },
    async stopServer(signal) {
      server.child.kill(signal);
      await server.done;
    },
  });
  await factory.jidoka("intake");
  await serving.startServer();
  return serving;
}

/** What it does depends on value.txt. With `restart`, it waits until the process that started it is dead. */
const DEPLOY = `
echo $JIDOKA_COMMIT >> "$HOME/deployed"
case $(cat value.txt) in
  fails) echo "token: \${GH_TOKEN-none}, password: $DB_PASSWORD"; exit 3 ;;
  restart) until [ -e "$HOME/dead" ]; do sleep 0.05; done ;;
  hangs) sleep 600 ;;
esac
echo "{\\"version\\": \\"v1-g$(echo $JIDOKA_COMMIT | cut -c1-8)\\"}" > "$HOME/live"
`;

/** A factory with no forge, which deploys by a plain command. */
export async function commandFactory(settings) {
  const read = (name) => readText(join(factory.home, name)) ?? "";
  const health = createServer((_, reply) => reply.end(read("live")));
  await once(health.listen(0, "127.0.0.1"), "listening");
  const deploy = {
    run: "sh deploy.sh",
    health: `http://127.0.0.1:${health.address().port}/`,
    grace: "50ms",
    ...settings,
  };
  const factory = testFactory({
    files: { ...FILES, "deploy.sh": DEPLOY },
    config: { deploy, github: { poll: "20ms" } },
    env: { GH_TOKEN: "made-up-token", DB_PASSWORD: "made-up-password" },
  });
  const dispose = factory[Symbol.asyncDispose];
  const deployed = () => read("deployed").split("\n").filter(Boolean);
  return Object.assign(factory, {
    deployed,
    async deployAndDie() {
      const { child, done } = factory.start(["deploy"]);
      await until(() => deployed().length > 0);
      child.kill("SIGKILL");
      return done.finally(() => writeFiles(factory.home, { dead: "" }));
    },
    [Symbol.asyncDispose]: () => dispose().finally(() => health.close()),
  });
}
