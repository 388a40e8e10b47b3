// A repository, a home and a scripted agent, driven through the built program.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import pg from "pg";

export const BIN = fileURLToPath(new URL("../../dist/bin.js", import.meta.url));

/** The builder runs `edit`, or touches the check's own script if its task says so. */
const agentScript = (edit) => `prompt=$(cat)
say() { printf '{"status":"success","summary":"Done.",%s}\\n' "$1"; }
if [ "$JIDOKA_ROLE" != builder ]; then
  say '"verdict":"pass","scores":{"task":5,"tests":5,"scope":5},"findings":[]'
  exit
fi
case $prompt in
*"Touch the check"*) echo : >> check.sh; more=',"protectedEdits":[{"path":"check.sh","reason":"Asked for."}]' ;;
*) echo done > "change-$(cat /proc/sys/kernel/random/uuid).txt"; ${edit} ;;
esac
files=$(git status --porcelain -uall | sed 's/^...\\(.*\\)/"\\1"/' | paste -sd,)
say "\\"changedFiles\\":[$files]$more"
`;

const ASK = `import { defineWorkflow } from "jidoka";
export default defineWorkflow(async (run) => {
  await run.approve("go", { show: "Go on?" });
  return run.finish({ accepted: true, reason: "Approved." });
});
`;

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A helper of the tests, which are TypeScript. */
export async function fromTests(path) {
  const { runnerImport } = await import("vite");
  return (await runnerImport(fileURLToPath(new URL(`../../test/${path}`, import.meta.url)))).module;
}

function readProc(path) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/**
 * Milliseconds of CPU that a process and its ended children have used. For a server it takes in the living too: its
 * shells run git, and their time would otherwise arrive all at once when they end, in whatever is being timed then.
 */
export function cpuOf(pid) {
  const fields = readProc(`${pid}/stat`).split(") ")[1]?.split(" ") ?? [];
  const living = pid === process.pid ? [] : (readProc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? []);
  const own = 10 * fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
  return living.reduce((sum, child) => sum + cpuOf(child), own);
}

export class Site {
  /** Those that have not been removed, even if they never got ready. */
  static all = new Set();
  root = mkdtempSync(join(tmpdir(), "jidoka-wide-"));
  repo = join(this.root, "repo");
  state = join(this.root, "state");
  env = {
    PATH: `${join(this.root, "bin")}:${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: join(this.root, "home"),
    JIDOKA_HOME: this.state,
  };
  /** Words that go before each command. */
  under = [];
  #server;
  #deferred = [];

  /** `from` is a repository to clone, and `edit` is shell text for the builder. */
  constructor({ from, files = {}, config = {}, edit = ":" }) {
    Site.all.add(this);
    writeFiles(this.root, {
      "home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n",
      "agent/agent.sh": agentScript(edit),
      // No clean-up starts by itself while something is being timed. A much later time would not be believed.
      "state/next-sweep": String(Date.now() + 5 * 3_600_000),
    });
    mkdirSync(this.repo);
    this.git(...(from ? ["clone", "-q", from, "."] : ["init", "-q", "-b", "main"]));
    if (!from) this.#import(files);
    this.configure(config);
    writeFiles(this.repo, { "check.sh": "true\n", ".jidoka/workflows/ask.ts": ASK });
    this.git("add", "check.sh", ".jidoka");
    this.git("commit", "-qm", "Start");
  }

  /** Commits files as one pack, which a clone would have too. */
  #import(files) {
    const entry = ([path, content]) => `M 644 inline ${path}\ndata ${Buffer.byteLength(content)}\n${content}\n`;
    const commit = "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n";
    const input = commit + Object.entries(files).map(entry).join("");
    execFileSync("git", ["fast-import", "--quiet"], { cwd: this.repo, env: this.env, input });
    this.git("reset", "-q", "--hard");
  }

  configure(config) {
    const providers = { script: { type: "command", argv: ["sh", join(this.root, "agent/agent.sh")] } };
    const whole = { checks: { test: "sh check.sh" }, providers, ...config };
    writeFiles(this.repo, { ".jidoka/config.yaml": JSON.stringify(whole) });
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.repo, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** A command's JSON. Exit 3, for a run that needs a person, is no failure. */
  async jidoka(...args) {
    const [program, ...words] = [...this.under, process.execPath, BIN, "--json", ...args];
    const child = spawn(program, words, { cwd: this.repo, env: this.env });
    const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    if (code !== 0 && code !== 3)
      throw new Error(`jidoka ${args.join(" ")} exited ${code}: ${(out + err).slice(0, 900)}`);
    return JSON.parse(out);
  }

  /** Something to do when the site is removed. The latest goes first. */
  defer(release) {
    this.#deferred.unshift(release);
  }

  /** Points the home at a new database: beside the one named, or on a server of its own. */
  async useNewDatabase(url) {
    await this.stopServer();
    if (!url) {
      const postgres = await (await fromTests("support/postgres.ts")).startPostgres();
      this.defer(() => postgres[Symbol.asyncDispose]());
      return void (this.env.JIDOKA_DATABASE_URL = postgres.database());
    }
    const [client, name] = [new pg.Client(url), `bench_${Date.now()}`];
    await client.connect();
    await client.query(`create database ${name}`);
    this.defer(() => client.query(`drop database ${name} with (force)`).finally(() => client.end()));
    this.env.JIDOKA_DATABASE_URL = url.replace(/\/\w*(?=\?|$)/, `/${name}`);
  }

  moveToPostgres(url) {
    return this.useNewDatabase(url).then(() => this.jidoka("migrate"));
  }

  /** Starts a command that stays, and waits until one of its streams has said something. */
  async start(args, stream, pattern) {
    const child = spawn(process.execPath, [BIN, ...args], { env: this.env });
    const stop = async () => child.kill() && (await once(child, "exit"));
    this.defer(stop);
    let heard = "";
    const said = await new Promise((resolve, reject) => {
      for (const name of ["stdout", "stderr"])
        child[name].on("data", (chunk) => {
          heard = (heard + chunk).slice(-4000);
          if (name === stream && pattern.test(chunk)) resolve(String(chunk));
        });
      child.once("close", () => reject(new Error(`jidoka ${args.join(" ")} ended: ${heard}`)));
    });
    return { pid: child.pid, said, stop };
  }

  /** The running server: `{ pid, origin, cookie }`. */
  server() {
    return (this.#server ??= (async () => {
      const { pid, said, stop } = await this.start(["serve", "--port", "0"], "stdout", /http/);
      const link = new URL(said.trim());
      const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
      return { pid, stop, origin: link.origin, cookie };
    })());
  }

  async request(method, path, body, headers = {}) {
    const { origin, cookie } = await this.server();
    const response = await fetch(origin + path, {
      method,
      headers: { cookie, "Content-Type": "application/json", Connection: "close", ...headers },
      body: method === "GET" ? undefined : JSON.stringify(body ?? {}),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response;
  }

  async api(method, path, body) {
    return (await this.request(method, path, body)).json();
  }

  async stopServer() {
    const server = await this.#server;
    this.#server = undefined;
    await server?.stop();
  }

  async remove() {
    Site.all.delete(this);
    for (const release of this.#deferred.splice(0)) await release();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
