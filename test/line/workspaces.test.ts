import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import {
  accepted,
  acceptedAtOnce,
  changedOn,
  claim,
  filesUnder,
  latestRun,
  logged,
  ONE_ATTEMPT,
  untilLogged,
} from "./support.js";

test("nothing that a builder or a check leaves outside the tree turns a check green, or reaches the next run", async () => {
  const places = "ignored/pass .git/pass ~/pass /tmp/pass sub/.git/pass";
  const leave = `for file in ${places}; do mkdir -p "$(dirname $file)"; touch $file; done; mkdir -p empty`;
  const look = `for file in ${places} empty; do [ -e $file ] && echo "FOUND $file" >&2 && exit 0; done`;
  const files = { "value.txt": "start\n", "sub/a": "a\n", ".gitignore": "ignored\n" };
  await using it = testFactory({
    files: { ...files, "check.sh": `${look}\n${leave}\n! grep broken value.txt` },
    agents: {
      builder: `${leave}; echo broken > value.txt; echo '* text eol=crlf' > .gitattributes; echo b > sub/a
        chmod 500 sub; ${claim("value.txt", ".gitattributes", "sub/a")}`,
    },
    config: { ...ONE_ATTEMPT, checks: { test: "tr -d '\\r' < check.sh | sh" } },
  });
  expect(await it.run()).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
  it.setAgents({ builder: `${look}; echo "$(ls -A; cat value.txt sub/a; stat -c %a sub)" > value.txt; built` });
  const { branch } = acceptedAtOnce(await it.run());
  expect(logged(it)).not.toMatch(/^FOUND/m);
  expect(it.git("show", `${branch}:value.txt`).split("\n").join(" ")).toBe(
    ".git .gitignore .jidoka check.sh sub value.txt start a 755",
  );
});

test("files that one run's attributes converted are written afresh for the next", async () => {
  await using it = testFactory({
    agents: { builder: "! grep -q \"$(printf '\\r')\" a.txt && date > value.txt; built" },
  });
  const plain = it.commit({ "a.txt": "a\n" });
  it.commit({ ".gitattributes": "a.txt text eol=crlf\n" });
  expect((await it.jidoka("doctor")).code).toBe(0);
  acceptedAtOnce(await it.run("--base", plain, "Fix the value"));
});

test("odd names, and swaps between files, folders and links, reach the checks and the branch", async () => {
  const odd = ["new\nline", "-rf", ":(glob)*", 'a "b" \\c', "naïve ☃"];
  const check = String.raw`[ -e done ] || exit 0
    [ -f file/inner ] && [ -f folder ] && [ ! -L link ] && [ -L to-link ] && [ -x mode ] && [ ! -e pipe ] &&
    grep -q new "$(printf 'caf\351')" ./-rf "new
line" && [ ! -e "$(printf 'gone\351')" ]`;
  const files = { file: "", "folder/inner": "", "to-link/inner": "", mode: "", pipe: "", "check.sh": check };
  await using it = testFactory({ files: { ...files, ...Object.fromEntries(odd.map((name) => [name, "old"])) } });
  symlinkSync("folder", join(it.repo, "link"));
  writeFileSync(Buffer.from(`${it.repo}/gone\xe9`, "latin1"), "old");
  it.commit();
  const swapped = ["file", "file/inner", "folder", "folder/inner", "link", "link/inner", "to-link", "to-link/inner"];
  const changed = [...odd, ...swapped, "mode", "pipe", "done", "caf\ufffd", "gone\ufffd"];
  it.setAgents({
    builder: String.raw`for name in ${odd.map((name) => `'${name}'`).join(" ")} "$(printf 'caf\351')" done; do echo new > "./$name"; done
      rm -r file folder link to-link pipe gone*; mkdir file link; touch file/inner folder link/inner
      ln -s /etc to-link; chmod +x mode; mkfifo pipe stray-pipe; chmod 000 done; mkdir .GIT; touch .GIT/x
      ${claim(...changed)}`,
  });
  const result = acceptedAtOnce(await it.run());
  expect(changedOn(it, result).sort()).toEqual(changed.sort());
  expect(it.git("ls-tree", "--name-only", result.branch)).toContain('"caf\\351"');
});

test("a write outside the role's globs is rolled back, and the rest is kept", async () => {
  const builder = "echo fixed > value.txt; [ $JIDOKA_ATTEMPT = 1 ] && echo stray > other.txt; built";
  await using it = testFactory({ agents: { builder }, config: { roles: { builder: { writes: ["value.txt"] } } } });
  expect(changedOn(it, accepted(await it.run()))).toEqual(["value.txt"]);
  expect(logged(it, "prompt.md")).toContain("other.txt is outside what the builder may write");
});

test("a check's ignored .env is named when it is missing, and under copy is there and never committed", async () => {
  const files = {
    ".gitignore": ".env\n",
    "conf/app": "start\n",
    "check.sh": "grep -q MODE .env && ! grep mine conf/app",
  };
  await using it = testFactory({ files, agents: { builder: "echo new | tee conf/new > value.txt; built" } });
  it.write({ ".env": "MODE=test\n" });
  const unlisted = await it.run();
  expect(unlisted).toMatchObject({ status: "waiting", reason: expect.stringContaining("list it under copy") });

  it.write({ ".jidoka/config.yaml": it.configText({ copy: [".env", "conf/"] }), "conf/app": "mine", "conf/local": "" });
  it.setAgents({
    builder: `[ -e conf/local ] && : > .gitignore; echo new > conf/new; echo MORE=1 >> .env; git add -Af
      ${claim(".gitignore", "conf/new")}`,
  });
  expect(changedOn(it, acceptedAtOnce(await it.run()))).toEqual([".gitignore", "conf/new"]);
});

test("a change to a copied file voids what was known of the base", async () => {
  const files = { ".gitignore": ".env\n", "check.sh": "grep -q right .env" };
  await using it = testFactory({ files, config: { copy: [".env"] } });
  it.write({ ".env": "MODE=wrong\n" });
  expect((await it.text("doctor")).stdout).not.toContain("green on HEAD");
  it.write({ ".env": "MODE=right\n" });
  expect((await it.text("doctor")).stdout).toContain("green on HEAD");
});

test("prepare builds each tree and its output is no change of the builder's, and fix is in the commit", async () => {
  const config = { prepare: "mkdir -p out; cp value.txt out/", fix: "sed -i 's/ *$//' value.txt" };
  const builder = `[ -e out/value.txt ] || exit 1
    [ $JIDOKA_ATTEMPT = 1 ] && echo broken > value.txt || echo 'fixed   ' > value.txt; ${claim("value.txt")}`;
  const files = { "value.txt": "start\n", "check.sh": "grep -Ex 'start|fixed' out/value.txt" };
  await using it = testFactory({ files, config, agents: { builder } });
  const result = accepted(await it.run());
  expect(result.cost.agentCalls).toBe(3);
  expect(changedOn(it, result)).toEqual(["value.txt"]);
  expect(it.git("cat-file", "-s", `${result.branch}:value.txt`)).toBe("6");
});

function withSubmodule(agents) {
  const it = testFactory({ files: { "check.sh": "grep -x library lib/lib.txt" }, agents });
  const library = join(it.root, "library");
  it.git("init", "-q", library);
  writeFileSync(join(library, "lib.txt"), "library\n");
  it.git("-C", library, "add", "-A");
  it.git("-C", library, "commit", "-qm", "Start");
  it.git("config", "--global", "protocol.file.allow", "always");
  it.git("submodule", "add", "-q", "../library", "lib");
  it.commit();
  return it;
}

test("a submodule is populated, and an edit inside it is refused by name with its patch", async () => {
  const builder = `echo fixed > value.txt; [ $JIDOKA_ATTEMPT = 1 ] && echo edited >> lib/lib.txt; ${claim("value.txt")}`;
  await using it = withSubmodule({ builder });
  expect(changedOn(it, accepted(await it.run()))).toEqual(["value.txt"]);
  expect(logged(it, "prompt.md")).toMatch(/lib is a submodule[^]*\+edited/);
});

test("a submodule that the user never fetched is fetched, outside their repository", async () => {
  await using it = withSubmodule();
  it.git("submodule", "deinit", "-q", "lib");
  rmSync(join(it.repo, ".git/modules"), { recursive: true });
  acceptedAtOnce(await it.run());
  expect(it.git("submodule", "status")).toMatch(/^-/);
});

test("an edit in a submodule is still refused, with its patch, after a kill", async () => {
  const builder = `echo fixed > value.txt; [ $JIDOKA_RESUME = 1 ] || { echo edited >> lib/lib.txt; echo READY >&2; sleep 600; }
    ${claim("value.txt")}`;
  await using it = withSubmodule({ builder });
  it.write({ ".jidoka/config.yaml": it.configText(ONE_ATTEMPT) });
  const { child, done } = it.start(["run", "Fix the value"]);
  await untilLogged(it, "READY");
  child.kill("SIGKILL");
  await done;
  const findings = [{ path: "lib", evidence: expect.stringContaining("+edited") }];
  expect(await it.jidoka("resume")).toMatchObject({ status: "rejected", findings });
});

test("LFS files have their content in workspaces, look unchanged there, and are committed as pointers", async () => {
  const builder = "cat old.bin old.bin > new.bin; touch old.bin; built";
  await using it = testFactory({ files: { "check.sh": "! grep -L content *.bin | grep ." }, agents: { builder } });
  it.git("lfs", "install", "--local");
  it.commit({ ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "content\n" });
  const { branch } = acceptedAtOnce(await it.run());
  expect(it.git("show", `${branch}:new.bin`)).toContain("oid sha256:");
  it.git("merge", "-q", branch);
  expect(readFileSync(join(it.repo, "new.bin"), "utf8")).toBe("content\ncontent\n");
});

test("a workspace whose files cannot be saved does not stop later runs", async () => {
  await using it = testFactory({ agents: { builder: "echo half > value.txt; echo READY >&2; sleep 600" } });
  const { child, done } = it.start(["run", "Fix the value"]);
  await untilLogged(it, "READY");
  child.kill("SIGKILL");
  await done;
  rmSync(join(it.repo, ".git"), { recursive: true });
  it.git("init", "-q");
  it.commit({ "value.txt": "another history\n" });
  it.setAgents({});
  acceptedAtOnce(await it.run());
});

test("a lock left in a workspace by a git that was killed does not stop later runs", async () => {
  await using it = testFactory();
  await it.text("doctor");
  const index = filesUnder(it.state).find((path) => path.endsWith("/git/index"));
  writeFileSync(`${index}.lock`, "");
  acceptedAtOnce(await it.run());
});

test("sandbox none works, and shows in every result", async () => {
  await using it = testFactory({ config: { sandbox: { type: "none" }, setup: "mkdir deps; touch deps/a" } });
  const { code, stdout, stderr } = await it.text("run", "Fix the value");
  expect([code, stdout, stderr]).toEqual([
    0,
    expect.stringMatching(/sandbox +none/),
    expect.stringMatching(/sandbox: none/),
  ]);
  expect(await latestRun(it)).toMatchObject({ status: "accepted", sandbox: "none" });
});
