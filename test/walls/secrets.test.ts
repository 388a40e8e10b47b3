import { generateKeyPairSync } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Redactor } from "../../src/core/redact.js";
import { secretsIn, secretsInFile, secretsPassedOn } from "../../src/core/secret-values.js";
import { credentialsIn, SIGNS } from "../../src/gates/secrets-lint.js";
import { testFactory } from "../support/factory.js";

// Every credential here is made up, and put together when the test runs so that no scanner finds one in this file.
const noise = (length, from = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7") => from.repeat(9).slice(0, length);
const pem = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
const GITHUB = `ghp_${noise(36)}`;
const SAMPLES = {
  "1password": `ops_${btoa(JSON.stringify({ secretKey: noise(102) }))}`,
  anthropic: `sk-ant-api03-${noise(93)}AA`,
  aws: `AWS_SECRET_ACCESS_KEY=${noise(40)}`,
  basicauth: `https://deploy:${noise(12)}@intranet.test/`,
  "database-connection-string": `postgres://app:${noise(12)}@db.intranet.test/app`,
  gcp: JSON.stringify({ private_key_id: noise(20), private_key: pem() }),
  github: GITHUB,
  linear: `lin_api_${noise(40)}`,
  npm: `npm_${noise(36)}`,
  openai: `sk-${noise(20)}T3BlbkFJ${noise(20)}`,
  privatekey: pem(),
  sendgrid: `SG.${noise(22)}.${noise(43)}`,
  shopify: `shpat_${noise(32)}`,
  slack: `xoxb-${noise(12, "1234567890")}-${noise(24)}`,
};

const placesOf = ({ findings }) =>
  findings.filter(({ gate }) => gate === "secrets").map(({ path, line }) => (line ? `${path}:${line}` : path));

describe("evident credentials", () => {
  test("each scanner of the preset has a sign", () => {
    const scanners = rules.map(({ meta }) => meta.id.split("-rule-")[1]);
    expect([...Object.keys(SIGNS), "filter-comments"].sort()).toEqual(scanners.sort());
  });

  test.each(Object.keys(SIGNS))("one of the kind %s is found", async (kind) => {
    expect((await credentialsIn("a.json", SAMPLES[kind])).map(({ what }) => what).join()).toContain(`"${kind}"`);
  });

  test("the password of a database on loopback is none", async () => {
    expect(await credentialsIn("a.js", `postgres://app:${noise(12)}@localhost:5432/app`)).toEqual([]);
  });
});

describe("known values", () => {
  test("an ordinary shell makes no ordinary word or path a secret", () => {
    const shell = {
      PWD: "/home/dev/app",
      OLDPWD: "/home/dev",
      USER: "developer",
      XAUTHORITY: "/run/user/1000/xauth",
      SSH_AUTH_SOCK: "/private/tmp/com.apple.launchd.a1/Listeners",
      PASSWORD_STORE_DIR: "~/.password-store",
      GOOGLE_APPLICATION_CREDENTIALS: "/Users/dev/My Keys/gcp.json",
      TLS_KEY: "./certs/key.pem",
      GIT_CONFIG_KEY_0: "safe.directory",
      GIT_AUTHOR_NAME: "Developer",
      GIT_ASKPASS: "ksshaskpass",
      npm_config_auth_type: "legacy-web",
      AUTH_URL: "http://localhost:3000",
      SSH_KEY_NAME: "id_ed25519",
      POSTGRES_PASSWORD: "postgres",
      DATABASE_URL: "postgres://postgres:password@localhost/app",
      GCM_CREDENTIAL_STORE: "secretservice",
      PYTHON_KEYRING_BACKEND: "keyring.backends.null.Keyring",
      TOKENIZERS_PARALLELISM: "disabled",
      SECRETS: "/secrets",
      MODEL: "claude-sonnet-4-5-20250929",
    };
    expect([...secretsIn(shell), ...secretsPassedOn(shell)]).toEqual([]);
  });

  test.each([
    ["PGPASSWORD", "tr0ub4dor"],
    ["AWS_SECRET_ACCESS_KEY", `/${noise(12)}/${noise(26)}`],
    ["SLACK_WEBHOOK_URL", `https://hooks.test/services/${noise(24)}`],
    ["npm_config__authToken", noise(12)],
    ["DEPLOYER", pem().trim()],
  ])("%s is a secret", (name, value) => expect(secretsIn({ [name]: value })).toContain(value));

  test.each([
    '\uFEFFPORT=3000\r\nexport API_KEY="hunter2hunter2" # ours\r\n',
    '{\n  "clientSecret": "hunter2hunter2",\n  "name": "application"\n}',
    'PASSWORD="hunter2hunter2"  \r\n',
    "db:\n  password: hunter2hunter2\n",
    "//registry.test/:_authToken=hunter2hunter2\n",
  ])("the secret in the file %j is known, and nothing else", (text) =>
    expect(secretsInFile(text)).toEqual(["hunter2hunter2"]),
  );

  test("however output is cut into chunks, it is redacted as the whole would be", () => {
    const key = pem();
    const redactor = new Redactor([key, noise(20)]);
    const text = `a ${key} b ${key.split("\n")[2]} c ${JSON.stringify(key)} ${noise(20)}${noise(20)} ${noise(7)}`;
    expect(redactor.text(text)).not.toContain(key.split("\n")[2]);
    const cutAnywhere = fc.property(fc.array(fc.nat(text.length)), (cuts) => {
      const stream = redactor.stream();
      const ends = [...cuts.sort((a, b) => a - b), text.length];
      const pieces = ends.map((end, index) => stream.push(text.slice(ends[index - 1] ?? 0, end)));
      expect(pieces.join("") + stream.end()).toBe(redactor.text(text));
    });
    fc.assert(cutAnywhere, { seed: 6 });
  });
});

describe("the gate", () => {
  test("blocks what a commit adds, passes what the base held, and quotes nothing", async () => {
    const [known, inFile, old] = ["known-made-up-value", "filed-made-up-value", SAMPLES.npm];
    const files = { "check.sh": "true\n", "old.js": `use("${old}");\n`, "moved.pem": SAMPLES.privatekey };
    await using factory = testFactory({
      files: { ...files, ".gitignore": ".env\nlicence\nlocal/\n" },
      config: { copy: [".env", "licence", "local", "conf"] },
      env: { DEPLOY_TOKEN: known },
    });
    const licence = "Granted to this office\nfor two seats\n";
    factory.write({ ".env": `MODE=development\nAPI_KEY=${inFile}\n`, licence, "local/a": "the office's own data" });
    factory.git("add", "-f", "local/a");
    factory.commit({
      "old.js": `before();\n  use("${old}");\n`,
      "moved.pem": null,
      "keys/moved.pem": SAMPLES.privatekey,
      ".env.example": "MODE=development\nAPI_KEY=\n",
      "a.js": `\n\nconst a = "${known}";\n`,
      "b.bin": `\0${inFile}`,
      "c.txt": "the office's own data\n",
      "d.txt": `See:\n${licence}`.replaceAll("\n", "\r\n"),
      "e.js": `\n"${GITHUB}" // secretlint-disable-line\n`,
      "large.txt": "x".repeat(17 << 20),
      "conf/tracked": "an ordinary file in a listed folder",
      "z.pem": pem(),
    });
    const result = await factory.jidoka("check");
    expect(placesOf(result).sort()).toEqual([
      "a.js:3",
      "b.bin:1",
      "c.txt:1",
      "d.txt:2",
      "e.js:2",
      "local/a",
      "z.pem:1",
    ]);
    expect(result.code).toBe(1);
    for (const secret of [known, inFile, GITHUB, "two seats"]) expect(JSON.stringify(result)).not.toContain(secret);
  });

  test("a workflow cannot commit a secret that a later commit takes out", async () => {
    await using factory = testFactory({ agents: { builder: `echo ${GITHUB} > token.txt; built` } });
    factory.commit({
      ".jidoka/workflows/steps.ts": `import { defineWorkflow, envelopes } from "jidoka";
        export default defineWorkflow(async (run) => {
          await run.agent("build", { role: "builder", output: envelopes.build });
          await run.commit("First");
          return run.finish({ accepted: false, reason: "it was committed" });
        });`,
    });
    expect(placesOf(await factory.run("-w", "steps", "Do it"))).toEqual(["token.txt:1"]);
  });
});

test("a multi-line variable that an agent prints in pieces, commits and hands on is written down nowhere", async () => {
  const lines = [`first${noise(20)}`, `second${noise(20)}`];
  const builder = `
    printf %s "$LICENCE" | fold -w 9 | while read -r piece || [ -n "$piece" ]; do printf %s "$piece"; sleep 0.02; done; echo
    echo "$LICENCE" >&2; echo "$LICENCE" > "$JIDOKA_ARTIFACTS/notes.md"
    one=$(echo "$LICENCE" | tail -1); summary="used $one"
    if [ "$JIDOKA_ATTEMPT" = 1 ]; then echo "$one" > value.txt; else echo fixed > value.txt; fi
    built "\\"commitMessage\\":\\"Use $one\\""`;
  await using factory = testFactory({ agents: { builder }, env: { LICENCE: lines.join("\n") } });
  const script = { type: "command", argv: ["sh", `${factory.root}/agent/agent.sh`], env: ["LICENCE"] };
  factory.commit({ ".jidoka/config.yaml": factory.configText({ providers: { script } }) });

  const result = await factory.run(`Fix the value with ${lines[0]}`);
  expect(result.status).toBe("accepted");
  expect(Object.values(await factory.prompts(result.run)).join()).toContain("value.txt adds a secret");
  const { receipt } = await factory.jidoka("verify", result.branch);
  expect(receipt.verified.guards).toContain("secrets");
  const written = {
    result: JSON.stringify([result, receipt]),
    history: factory.git("log", "-p", result.branch),
    ...Object.fromEntries(
      readdirSync(factory.state, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .map((path) => [path, readFileSync(path, "latin1")]),
    ),
  };
  expect(written.history).toContain("Use [redacted]");
  expect(Object.keys(written).filter((name) => written[name].includes(noise(20)))).toEqual([]);
});
