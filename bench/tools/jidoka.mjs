// Jidoka with its defaults on: sandbox, ledger, gates and receipt. One task is `run`; more are a `backlog`.
import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const bin = fileURLToPath(new URL("../../dist/bin.js", import.meta.url));

export const env = { ANTHROPIC_API_KEY: "stand-in-needs-no-key" };

export function prepare(repo, tasks, { standIn, scratch }) {
  const answer = (file, fields) =>
    fs.writeFileSync(join(standIn, file), JSON.stringify({ status: "success", summary: "Done.", ...fields }));
  answer("build.txt", { changedFiles: ["{{task}}.txt"] });
  answer("review.txt", { verdict: "pass", scores: { task: 5, tests: null, scope: 5 }, findings: [] });
  fs.mkdirSync(join(repo, ".jidoka"), { recursive: true });
  fs.writeFileSync(join(repo, ".jidoka/config.yaml"), "checks:\n  test: sh check.sh\n");
  fs.mkdirSync(join(scratch, "backlog"), { recursive: true });
  for (const [index, { name, build }] of tasks.entries()) {
    const id = `ISSUE-${String(index + 1).padStart(3, "0")}`;
    fs.writeFileSync(join(scratch, "backlog", `${id}.md`), `${id}: ${name}\nOUTCOME: ${build}\n`);
  }
}

export function command(repo, tasks, { scratch, concurrency }) {
  const backlog = ["backlog", join(scratch, "backlog"), "--parallel", String(concurrency)];
  return [process.execPath, bin, ...(tasks.length === 1 ? ["run", tasks[0].build] : backlog)];
}

export const help = () => [process.execPath, bin, "--help"];
