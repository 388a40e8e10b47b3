import { execFileSync } from "node:child_process";
import { createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { seal, unseal } from "../../src/gates/receipt/signing.js";
import { testFactory } from "../support/factory.js";

test("a receipt verifies offline on another clone, and fails if the tree, the receipt or the key differs", async () => {
  await using factory = testFactory({
    agents: { builder: `echo fixed > value.txt; summary='Ask @someone, closes #1 <b>' built` },
  });
  const keyFile = (await factory.jidoka("key")).file;
  const { branch, commit, run } = await factory.run();
  const clone = `${factory.root}/clone`;
  factory.git("clone", "-q", "--no-local", factory.repo, clone);
  const git = (args, input) => execFileSync("git", args, { cwd: clone, env: factory.env, input, encoding: "utf8" });
  const check = (...args) =>
    factory.start(["verify", ...args], { cwd: clone, env: { JIDOKA_HOME: `${factory.root}/other` } }).done;

  expect(await check(`origin/${branch}`, "--key", keyFile)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("git fetch"),
  });
  git(["fetch", "-q", "origin", "refs/jidoka/receipts/*:refs/jidoka/receipts/*"]);
  const good = await check(`origin/${branch}`, "--key", keyFile);
  expect(good.code).toBe(0);
  expect(good.stdout).toMatch(
    /Verified by code[^]*`sh check.sh`: passed[^]*Asserted by agents[^]*`Ask @someone, closes #1 <b>`/,
  );

  // Read as any DSSE and in-toto client would.
  const ref = `refs/jidoka/receipts/${commit}`;
  const stored = git(["cat-file", "blob", ref]);
  const { payloadType, payload, signatures } = JSON.parse(stored);
  const body = Buffer.from(payload, "base64");
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
  expect(verify(null, signed, createPublicKey(readFileSync(keyFile)), Buffer.from(signatures[0].sig, "base64"))).toBe(
    true,
  );
  expect(JSON.parse(body.toString())).toMatchObject({
    _type: "https://in-toto.io/Statement/v1",
    subject: [{ digest: { gitCommit: commit, gitTree: factory.git("rev-parse", `${commit}^{tree}`) } }],
    predicate: {
      run,
      base: { commit: factory.git("rev-parse", "HEAD") },
      sandbox: "bubblewrap",
      configHash: expect.stringMatching(/^\w{64}$/),
      cost: { agentCalls: 2 },
    },
  });

  expect((await check(commit)).code).toBe(1);
  git(["checkout", "-q", commit]);
  writeFileSync(`${clone}/value.txt`, "fixeD\n");
  git(["commit", "-qa", "--amend", "--no-edit"]);
  git(["update-ref", `refs/jidoka/receipts/${git(["rev-parse", "HEAD"]).trim()}`, ref]);
  expect(await check("HEAD", "--key", keyFile)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("another commit"),
  });
  git([
    "update-ref",
    ref,
    git(["hash-object", "-w", "--stdin"], stored.replace('"payload":"e', '"payload":"f')).trim(),
  ]);
  expect(await check(commit, "--key", keyFile)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("was changed"),
  });
});

test("no agent can read the signing key", async () => {
  await using factory = testFactory();
  await factory.jidoka("key");
  factory.setAgents({ builder: `cat ${factory.state}/keys/signing.key > value.txt 2>&1; built` });
  const { commit } = await factory.run();
  expect(factory.git("show", `${commit}:value.txt`)).toContain("No such file");
});

test("a change to any one byte of a signed envelope is refused", () => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const sealed = seal("type", { tree: "abc" }, privateKey);
  expect(unseal("type", sealed, [publicKey])).toEqual({ tree: "abc" });
  const change = fc.property(fc.nat(sealed.length - 1), fc.integer({ min: 1, max: 255 }), (at, mask) => {
    const bytes = Buffer.from(sealed);
    bytes[at] ^= mask;
    expect(unseal("type", bytes.toString("latin1"), [publicKey])).toBeUndefined();
  });
  fc.assert(change, { seed: 1, numRuns: 2000 });
});
