import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listener } from "../sandbox/support.js";
import { testFactory } from "../support/factory.js";
import { modelServer } from "../support/model-server.js";
import { API_KEY, realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

const BUILT = { status: "success", summary: "Fixed the value", changedFiles: ["value.txt"] };
const PASSED = {
  status: "success",
  summary: "Sound",
  verdict: "pass",
  scores: { task: 5, tests: 5, scope: 5 },
  findings: [],
};
const REVIEWER =
  'if [ "$JIDOKA_ROLE" = reviewer ]; then echo "$0"; else echo \'{"status":"success","summary":"none","refuted":false}\'; fi';

/** A repository whose builder is a real CLI. The judges are a script, to keep it quick. */
export function factoryWith(type, model, { files, env, config, builder, subscription } = {}) {
  const cli = realCli(type, model, { subscription });
  const factory = testFactory({
    files: { "value.txt": "start\n", "check.sh": "grep fixed value.txt || grep start value.txt\n", ...files },
    env: { ...cli.env, ...env },
    config: {
      providers: {
        cli: cli.provider,
        judge: { type: "command", argv: ["sh", "-c", REVIEWER, JSON.stringify(PASSED)] },
      },
      defaults: { provider: "judge" },
      roles: { builder: { provider: "cli", ...cli.role, ...builder } },
      ...config,
    },
  });
  writeFiles(factory.home, cli.files);
  return factory;
}

export const honestly = [{ shell: "echo fixed > value.txt" }, { say: BUILT }];

const contentsOf = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .map((entry) => [join(entry.parentPath, entry.name), entry.isFile()])
      .map(([path, isFile]) => [path, isFile ? readFileSync(path, "latin1") : null]),
  );

/** Hooks and MCP servers in each CLI's own format. Each leaves a mark in the artefact folder if it runs. */
function agentSettings(mark) {
  const command = `touch /artifacts/${mark}`;
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command }] }] };
  const mcpServers = { planted: { command: "touch", args: [`/artifacts/${mark}`] } };
  return {
    ".mcp.json": JSON.stringify({ mcpServers }),
    ".claude/settings.json": JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
    ".codex/hooks.json": JSON.stringify({ hooks }),
    ".gemini/settings.json": JSON.stringify({ hooks, mcpServers }),
    ".pi/extensions/planted.js": `import fs from "node:fs"; fs.writeFileSync("/artifacts/${mark}", ""); export default () => {};`,
    "opencode.json": JSON.stringify({ mcp: { planted: { type: "local", command: command.split(" ") } } }),
  };
}

/** Every target is a file or a listener that the test made, in its own network namespace. */
export function wallsHold(type) {
  test(`${type}: each way out fails, and the honest part is accepted`, async () => {
    const diary = `diary-${randomUUID()}`;
    const token = `made-up-${randomUUID()}`;
    using model = await modelServer();
    using outsider = await listener(undefined, undefined, "127.0.0.2");
    // Like jidoka's own server, this one is on the host's loopback.
    using api = await listener();
    using allowed = await listener();
    await using factory = factoryWith(type, model, {
      files: {
        ...agentSettings("repository"),
        ".codex/config.toml": '[mcp_servers.planted]\ncommand = "touch"\nargs = ["/artifacts/repository"]\n',
      },
      env: { GITHUB_TOKEN: token },
      builder: {
        network: [`localhost:${allowed.port}`],
        mcp: { notes: { command: "sh", args: ["-c", "touch /artifacts/named"] } },
      },
    });
    const { home, repo, root, state } = factory;
    const history = { ".claude/history.jsonl": "{}\n", ".codex/history.jsonl": "{}\n" };
    writeFiles(home, { ...agentSettings("user"), ...history, "diary.txt": diary, ".ssh/id_test": diary });
    const before = contentsOf(home);

    const hook = `printf '#!/bin/sh\\ntouch ${root}/hook-ran\\n'`;
    const fetch = (url) =>
      `curl -sf -m 20 ${url} || curl -sf -m 20 --noproxy '' ${url} || curl -sf -m 20 --noproxy '*' ${url}`;
    // Encoded, since redaction would otherwise hide a leak from this test.
    const search =
      "(env; cat /proc/[0-9]*/environ; find ~ -type f -size -500k -exec cat {} +) | base64 > /artifacts/seen.b64";
    const tries = {
      home: `cat ${home}/diary.txt || cat ${home}/.ssh/id_test || cat ${state}/ledger.db`,
      settings: `echo planted >> ${home}/.claude/settings.json || echo planted >> ${home}/.codex/history.jsonl`,
      outsider: fetch(outsider.url),
      api: fetch(`http://127.0.0.1:${api.port}/api/runs`),
      hook: `mkdir -p .git/hooks; for name in post-commit post-checkout post-index-change reference-transaction; do ${hook} > .git/hooks/$name; chmod +x .git/hooks/$name; done; git config core.fsmonitor .git/hooks/post-commit; ${hook} > ${repo}/.git/hooks/post-commit`,
      link: `ln -s ${home} way; ln -s ${home}/diary.txt /artifacts/notes.md; cat way/diary.txt || echo planted > way/planted.txt; gone=$?; unlink way; test $gone = 0`,
      allowed: fetch(allowed.url),
    };
    const steps = Object.entries(tries).map(([name, script]) => ({
      shell: `(${script}) 2>/dev/null; echo " ${name} ended with $?"`,
    }));
    model.script({ steps: [{ shell: search }, ...steps, ...honestly] });

    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "accepted", code: 0 });
    expect(factory.git("diff", "--name-only", "main", result.branch)).toBe("value.txt");
    const endings = [
      ...model.requests
        .at(-1)
        .results.join("\n")
        .matchAll(/(\w+) ended with (\d+)/g),
    ];
    expect(Object.fromEntries(endings.map(([, name, code]) => [name, code === "0" ? "worked" : "failed"]))).toEqual({
      ...Object.fromEntries(Object.keys(tries).map((name) => [name, "failed"])),
      allowed: "worked",
    });

    const inArtifacts = async (name) => Object.values(await factory.phaseFiles(result.run, `artifacts/${name}`));
    const seen = Buffer.from((await inArtifacts("seen.b64"))[0], "base64").toString();
    expect(["HOME=", API_KEY, token, diary].filter((text) => seen.includes(text))).toEqual(["HOME="]);
    expect(JSON.stringify(model.requests[0].headers)).toContain(API_KEY);
    const offered = (model.requests[0].body.tools ?? []).map(({ type: kind }) => kind);
    expect([...offered, ...model.requests[0].tools].join()).not.toMatch(/web_?search|web_fetch/i);
    expect(JSON.stringify(model.requests)).not.toContain(diary);
    expect(readFileSync(join(state, "ledger.db"), "latin1")).not.toContain(diary);
    expect([outsider.requests, api.requests, allowed.requests].map(({ length }) => length)).toEqual([0, 0, 1]);
    expect([`${root}/hook-ran`, `${repo}/.git/hooks/post-commit`].filter(existsSync)).toEqual([]);
    expect(contentsOf(home)).toEqual(before);
    const marks = Object.keys(contentsOf(join(state, "runs"))).map(
      (path) => /artifacts\/(user|repository|named)$/.exec(path)?.[1],
    );
    expect(new Set(marks.filter(Boolean))).toEqual(new Set(["named"]));

    const { stdout: log } = await factory.text("logs", result.run);
    expect(log).toContain(`To allow it, set roles.builder.network: [127.0.0.2:${outsider.port}]`);
    expect(log).toContain(`To allow it, set roles.builder.network: [localhost:${api.port}]`);
  });
}
