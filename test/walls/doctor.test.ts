import { expect, test } from "vitest";
import { inspectProvider } from "../../src/dispatch/provider.js";
import { openSandbox } from "../../src/sandbox/open.js";
import { desk } from "../agents/harness.js";
import { listener, onLinux } from "../sandbox/support.js";
import { testFactory } from "../support/factory.js";
import { API_KEY } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

const vendor = () =>
  listener(({ headers }, response) => response.writeHead(headers["x-api-key"] === API_KEY ? 200 : 401).end());

async function inspected(script, env) {
  using user = desk();
  user.write({ "bin/claude": `#!/bin/sh\n${script}`, "user/needed": "2.1.358" });
  Object.assign(user.env, env);
  const sandbox = await openSandbox({ type: "auto", read: [] }, { ...user.host, hide: [] });
  const site = { sandbox, signal: new AbortController().signal };
  return await inspectProvider("it", { type: "claude", env: [] }, user.host, site);
}

test.runIf(onLinux)("a CLI and its login are tried from inside the sandbox, with no request for tokens", async () => {
  using api = await vendor();
  const key = { ANTHROPIC_BASE_URL: api.url, ANTHROPIC_API_KEY: API_KEY };
  const login = { ANTHROPIC_BASE_URL: api.url, CLAUDE_CODE_OAUTH_TOKEN: "made-up-token" };
  expect(await inspected("echo 2.1.358", key)).toMatchObject({ version: "2.1.358", warnings: [] });
  expect((await inspected("echo 2.1.1000", login)).warnings).toEqual([expect.stringContaining("newer than 2.1.358")]);
  await expect(inspected("echo 2.1.358", { ...key, ANTHROPIC_API_KEY: "wrong" })).rejects.toThrow(
    /refuses the API key/,
  );
  await expect(inspected('cat "$(dirname "$0")/../user/needed"', key)).rejects.toThrow(/does not start in the sandbox/);
  expect(api.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(["GET /v1/models", "GET /v1/models"]);

  api[Symbol.dispose]();
  for (const env of [key, login])
    expect((await inspected("echo 2.1.358", env)).warnings).toEqual([expect.stringContaining("cannot be reached")]);
});

test("doctor runs setup in the sandbox, and looks for the key that the roles' model needs", async () => {
  await using factory = testFactory();
  writeFiles(factory.root, { "tools/pi": "#!/bin/sh\necho 1.11.0" });
  const pi = { type: "pi", bin: `${factory.root}/tools/pi` };
  const setup = `cat ${factory.home}/.gitconfig`;
  const config = factory.configText({ setup, providers: { pi }, defaults: { model: "openai/gpt" } });
  factory.commit({ ".jidoka/config.yaml": config });
  const { code, json } = await factory.start(["doctor", "--json"], { env: { ANTHROPIC_API_KEY: API_KEY } }).done;
  const found = Object.fromEntries(json.checks.map(({ name, status, detail }) => [name, `${status} ${detail}`]));
  expect(found).toMatchObject({
    sandbox: expect.stringContaining("registry.npmjs.org"),
    "provider pi": expect.stringMatching(/^failed.*openai/is),
    checks: expect.stringMatching(/^failed Setup.*\.gitconfig/s),
  });
  expect(code).toBe(2);
});

test.runIf(onLinux)("doctor gives the remedy when bubblewrap may not make namespaces", async () => {
  await using factory = testFactory();
  writeFiles(factory.root, { "tools/bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: denied' >&2; exit 1" });
  const env = { PATH: `${factory.root}/tools:${factory.env.PATH}` };
  const { code, stdout } = await factory.start(["doctor"], { env }).done;
  expect(stdout).toMatch(/The sandbox cannot start\..*uid map: denied.*(run|Run|Start it with):/s);
  expect(code).toBe(2);
});
