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

/** Milliseconds of CPU that a process and its ended children have used. */
export function cpuOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return 10 * fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

export class Site {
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
  #drop;

  /** `from` is a repository to clone, and `edit` is shell text for the builder. */
  constructor({ from, files = {}, config = {}, edit = ":" }) {
    writeFiles(this.root, {
      "home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n",
      "agent/agent.sh": agentScript(edit),
      // No clean-up starts by itself while something is being timed.
      "state/next-sweep": String(Number.MAX_SAFE_INTEGER),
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

  /** Migrates the home to a new database beside the one named. */
  async moveToPostgres(url) {
    const [client, name] = [new pg.Client(url), `bench_${Date.now()}`];
    await client.connect();
    await client.query(`create database ${name}`);
    this.#drop = () => client.query(`drop database ${name} with (force)`).finally(() => client.end());
    await this.stopServer();
    this.env.JIDOKA_DATABASE_URL = url.replace(/\/\w*(?=\?|$)/, `/${name}`);
    return this.jidoka("migrate");
  }

  /** The running server: `{ pid, origin, cookie }`. */
  server() {
    return (this.#server ??= (async () => {
      const options = { env: this.env, stdio: ["ignore", "pipe", "ignore"] };
      const child = spawn(process.execPath, [BIN, "serve", "--port", "0"], options);
      const link = new URL(String(await once(child.stdout, "data")).trim());
      const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
      return { child, pid: child.pid, origin: link.origin, cookie };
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
    const { child } = (await this.#server) ?? {};
    this.#server = undefined;
    if (child?.kill()) await once(child, "exit");
  }

  async remove() {
    await this.stopServer();
    await this.#drop?.();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
