// The commands that need something outside: a database, a forge, a service or a container engine. The tests lend those.
// The fake GitHub runs in this process, so its work is in the CPU time of `intake` and `pr`.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { accepted, COMMANDS, expectStatus } from "./commands.mjs";
import { drained, numbers, PARTS, sourceFiles } from "./parts.mjs";
import { ROUTES } from "./routes.mjs";
import { fromTests, Site, writeFiles } from "./site.mjs";

const runnerOf = (site) => site.start(["runner"], "stderr", /takes \d+ runs? at once/);
const onPostgres = (part) => async (size) => {
  const site = await part.open(size);
  return site.moveToPostgres().then(() => site);
};

const migrate = {
  sizes: [1000, 10_000],
  open: PARTS.ledger.open,
  cases: () => ({
    migrate: async (site) => (await site.useNewDatabase(), () => site.jidoka("migrate")),
  }),
};

const runner = {
  sizes: PARTS.queue.sizes,
  open: onPostgres(PARTS.queue),
  cases: () => ({
    "GET /api/queue": ROUTES["GET /api/queue"],
    "runner, from start to stop": async (site) => {
      await site.jidoka("pause");
      return () => runnerOf(site).then(({ stop }) => stop());
    },
    "runner, 10 queued runs": async (site) => {
      const [act, { pid, stop }] = [await drained(10)(site), await runnerOf(site)];
      return Object.assign(() => act(), { pid, undo: () => act.undo().then(stop) });
    },
  }),
};

/** A checkout on a shared ledger, in which every tenth run has left a receipt and a merged branch. */
const checkout = {
  sizes: [1000, 10_000],
  async open(size) {
    const site = await onPostgres(PARTS.ledger)(size);
    const { psql } = await fromTests("support/postgres.ts");
    const receipt = site.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/jidoka/receipts").split(" ")[1];
    const names = psql(
      site.env.JIDOKA_DATABASE_URL,
      `insert into refs select repository, 'refs/jidoka/receipts/' || md5(id) || '00000000', '${receipt}', id
       from runs where id like 'r0%1' returning name`,
    ).split("\n");
    writeFiles(join(site.repo, ".git"), Object.fromEntries(names.map((name) => [name, `${receipt}\n`])));
    await site.jidoka("status", "--limit", "1");
    return site;
  },
  cases: () => ({ status: COMMANDS.status }),
};

const forge = {
  sizes: [2, 20],
  async open() {
    const github = await (await fromTests("support/fake-github.ts")).fakeGitHub();
    const site = new Site({ files: sourceFiles(50), config: { github: { workflow: "pr" } } });
    site.defer(() => github[Symbol.asyncDispose]());
    site.git("remote", "add", "origin", github.url);
    site.git("push", "-q", github.bare, "main");
    Object.assign(site.env, github.env);
    return Object.assign(site, { github });
  },
  cases: (size) => ({
    "pr, of that many runs": async (site) => {
      const runs = [];
      while (runs.length < size) runs.push((await accepted(site)).run);
      return () => site.jidoka("pr", ...runs);
    },
    "intake, of ten times as many issues": async (site) => {
      const { github } = site;
      const issues = numbers(10 * size).map(() => github.label(github.openIssue().number).number);
      const undo = async () => {
        const { runs } = await site.jidoka("status", "--limit", String(issues.length));
        for (const run of runs) expectStatus(run, "queued");
        issues.forEach(github.close);
        await site.jidoka("intake");
      };
      return Object.assign(() => site.jidoka("intake"), { undo });
    },
  }),
};

const deploy = {
  sizes: [2000, 20_000],
  async open(size) {
    const live = () => join(site.env.HOME, "live");
    const health = createServer((_, reply) => reply.end(existsSync(live()) ? readFileSync(live()) : ""));
    await once(health.listen(0, "127.0.0.1"), "listening");
    const settings = {
      run: 'echo $JIDOKA_COMMIT > "$HOME/live"',
      health: `http://127.0.0.1:${health.address().port}/`,
    };
    const site = new Site({ files: sourceFiles(size), config: { deploy: settings, github: { poll: "20ms" } } });
    site.defer(() => health.close());
    return site;
  },
  cases: () => ({
    deploy: async (site) => {
      site.git("commit", "-q", "--allow-empty", "-m", "Next");
      return async () => expectStatus(await site.jidoka("deploy"), "accepted");
    },
  }),
};

/** The base image has its tools already, and that many more files. */
const sandbox = {
  sizes: [2000, 20_000],
  needs: "/usr/bin/podman",
  async open(size) {
    const [image, site] = [(await fromTests("long/sandbox-image.ts")).localImage(), new Site({})];
    site.defer(image.remove);
    const folder = join(site.root, "image");
    writeFiles(folder, { ...sourceFiles(size), Containerfile: `FROM ${image.name}\nCOPY src /src\n` });
    image.podman("build", "--pull=never", "--tag=localhost/base", folder);
    Object.assign(site.env, image.env, { PATH: `${site.env.PATH}:/usr/sbin` });
    return Object.assign(site, { image });
  },
  cases: () => ({
    "sandbox build": async (site) => {
      const undo = () => site.image.podman("rmi", "localhost/jidoka-sandbox");
      return Object.assign(() => site.jidoka("sandbox", "build", "--from", "localhost/base"), { undo });
    },
  }),
};

export const SERVICES = { migrate, runner, checkout, forge, deploy, sandbox };
