import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "vitest";
import { testFactory } from "../support/factory.js";
import { fakeGitHub } from "../support/fake-github.js";

/** The product that is shipped: a service that names its commit, and is sick if value.txt says so. */
const SERVICE = `
const sick = process.env.VALUE.includes("sick");
require("node:http")
  .createServer((_, reply) => reply.writeHead(sick ? 500 : 200).end(sick ? "the database is gone" : process.env.COMMIT))
  .listen(0, "127.0.0.1", function () { console.log(this.address().port); });
`;

export const FILES = { "value.txt": "start\n", "check.sh": "! grep broken value.txt\n", "service.cjs": SERVICE };

const PLANNER = `echo "Change the value." > "$JIDOKA_ARTIFACTS/plan.md"; say '"artifacts":["plan.md"]'`;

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

/** A test factory whose origin is a fake GitHub. With `deploy`, a service runs the first commit and hears deployments. */
export async function deliveringFactory({ github: settings, deploy, agents, files, config, env } = {}) {
  const github = await fakeGitHub();
  const service = deploy && (await hostService(github));
  const factory = testFactory({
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
    ...{ github, service },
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
