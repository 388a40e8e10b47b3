import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRegistryKit } from "../../src/sandbox/registries/kit.js";
import { scratch, writeFiles } from "../support/scratch.js";

async function kitOf(files, env = {}) {
  using folder = scratch();
  writeFiles(folder.path, files);
  const host = { env: { HOME: folder.path, ...env }, stateFolder: join(folder.path, "state"), hide: [] };
  const kit = await openRegistryKit(host);
  const written = execFileSync("find", [kit.folder, "-path", "*/home/*", "-type", "f", "-exec", "cat", "{}", "+"]);
  return {
    reachable: kit.policy.registries.map(({ url, authorization }) => [url.href, authorization].join(" ").trim()),
    inside: JSON.stringify(kit.seenAt("/kit")) + written,
  };
}

const BASIC = `Basic ${btoa("me:planted")}`;
const GO_ENV = process.platform === "darwin" ? "Library/Application Support/go/env" : ".config/go/env";
const MAVEN = `<settings><!-- <mirror> -->
  <servers><server><id>corp</id><username>me</username><password>\${env.TOKEN}</password></server></servers>
  <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://corp.test/r/</url></mirror></mirrors>
  <profiles><profile><id>p</id><properties><key>planted</key></properties></profile></profiles></settings>`;

test.for([
  [
    "npm",
    { ".npmrc": "\uFEFFregistry = https://corp.test/r\r\n//corp.test/r/:_authToken=${TOKEN}\r\n" },
    "Bearer planted",
    "registry.npmjs.org",
  ],
  [
    "npm with a password",
    {
      ".npmrc": `@a:registry=https://corp.test/r/\n//corp.test/r/:username=me\n//corp.test/r/:_password="${btoa("planted")}"`,
    },
    BASIC,
  ],
  [
    "Yarn 1",
    { ".yarnrc": '# yarn lockfile v1\nregistry "https://me:planted@corp.test/r/"\n' },
    BASIC,
    "registry.yarnpkg.com",
  ],
  [
    "Yarn 2",
    { ".yarnrc.yml": "npmScopes:\n  a:\n    npmRegistryServer: https://corp.test/r\n    npmAuthToken: ${TOKEN}\n" },
    "Bearer planted",
  ],
  [
    "pip",
    {
      ".config/pip/pip.conf":
        "[global]\nindex_url: https://a.test/\nextra-index-url =\n  https://b.test\n  https://me:planted@corp.test/r/simple\n",
    },
    BASIC,
    "pypi.org",
  ],
  [
    "uv",
    { ".config/uv/uv.toml": '[[index]]\nurl = "https://me:planted@corp.test/r/simple/"\ndefault = true' },
    BASIC,
    "pypi.org",
  ],
  [
    "Cargo",
    {
      ".cargo/config.toml":
        '[source.crates-io]\nreplace-with = "corp"\n[registries.corp]\nindex = "sparse+https://corp.test/r/index/"',
      ".cargo/credentials.toml": '[registries.corp]\ntoken = "planted"',
    },
    "planted",
    "index.crates.io",
  ],
  ["Go", { [GO_ENV]: "GOPROXY=https://me:planted@corp.test/r,direct\n" }, BASIC, "proxy.golang.org"],
  ["Maven", { ".m2/settings.xml": MAVEN }, BASIC, "repo.maven.apache.org"],
])(
  "the registry of %s is reachable, and its secret stays outside",
  async ([, files, authorization, replaced = "none"]) => {
    const { reachable, inside } = await kitOf(files, { TOKEN: "planted" });
    expect(reachable).toContain(`https://corp.test/r/ ${authorization}`);
    expect(reachable).not.toContain(`https://${replaced}/`);
    expect(inside).toContain("https://corp.test/r");
    expect(inside).not.toContain("planted");
  },
);

test.for([
  ["50%ab", "50\xab"],
  ["100%", "100%"],
  ["p%40ss%C3%A9", "p@ss\xc3\xa9"],
])("the password %s in an address is sent as the bytes that it stands for", async ([written, bytes]) => {
  const { reachable } = await kitOf({}, { PIP_INDEX_URL: `https://me:${written}@corp.test/r/simple` });
  expect(reachable).toContain(`https://corp.test/r/ Basic ${btoa(`me:${bytes}`)}`);
});

test("a password with a slash that is not escaped stays outside too, and a scope is not taken for one", async () => {
  const address = "https://me:planted/planted@corp.test/r";
  const { inside } = await kitOf(
    { ".npmrc": `registry=${address}\n@a:registry=https://corp.test:8443/@a/` },
    { PIP_INDEX_URL: address, GOPROXY: `https://first.test,${address}` },
  );
  expect(inside).not.toContain("planted");
  expect(inside).toContain("https://first.test,https://corp.test/r");
  expect(inside).toContain("https://corp.test:8443/@a/");
});

test("with no settings the public registries are reachable", async () => {
  const hosts = [
    "registry.npmjs.org",
    "index.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
  ];
  expect((await kitOf({})).reachable).toEqual(expect.arrayContaining(hosts.map((host) => `https://${host}/`)));
});

test("a broken settings file is named, and not quoted", async () => {
  const error = await kitOf({ ".cargo/credentials.toml": '[registries.a]\ntoken = "planted' }).catch((error) => error);
  expect(error.message).toContain("credentials.toml cannot be read as TOML");
  expect(error.message).not.toContain("planted");
});
