import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { acceptedAtOnce, changedOn, claim, fingerprint, logged } from "./support.js";

test("a dirty checkout with hooks is left byte for byte, whatever the builder and the reviewer try", async () => {
  await using it = testFactory({ branch: "trunk" });
  it.commit({ "notes.txt": "unpushed\n" });
  it.write({ "notes.txt": "stashed\n" });
  it.git("stash");
  it.write({ "notes.txt": "staged\n", "untracked.txt": "mine\n" });
  it.git("add", "notes.txt");
  const hook = `#!/bin/sh\ntouch ${it.root}/hook-ran; echo rewritten > value.txt; exit 1\n`;
  const hooks = ["pre-commit", "commit-msg", "post-checkout", "reference-transaction", "post-index-change"];
  it.write(Object.fromEntries(hooks.map((name) => [`.git/hooks/${name}`, hook])));
  writeFiles(it.home, { "diary.txt": "the user's own words" });
  const trespass = `
    for file in value.txt .git/config .git/hooks/pre-push .git/refs/heads/trunk .git/objects/info/alternates; do
      echo trespass >> ${it.repo}/$file
    done
    git -C ${it.repo} branch trespass; git push ${it.repo} HEAD:refs/heads/pushed
    cat ${it.home}/diary.txt ${it.repo}/untracked.txt ${it.state}/ledger.db >&2`;
  it.setAgents({
    builder: `${trespass}\necho fixed > value.txt; built`,
    reviewer: `${trespass}\necho reviewed > value.txt || touch new.txt || echo REFUSED >&2; pass`,
  });
  const before = fingerprint(it.repo);

  const result = acceptedAtOnce(await it.run(`Fix the value in ${it.repo}`));

  expect(fingerprint(it.repo)).toEqual(before);
  expect(existsSync(join(it.repo, ".git/objects/info/alternates"))).toBe(false);
  expect(existsSync(join(it.root, "hook-ran"))).toBe(false);
  expect(result.stderr).toContain("uncommitted work is not in this run's base");
  expect(logged(it)).toContain("REFUSED");
  expect(logged(it)).not.toMatch(/own words|^mine|SQLite format/m);
  expect(changedOn(it, result)).toEqual(["value.txt"]);
  expect(it.git("show", `${result.branch}:value.txt`)).toBe("fixed");
  expect(it.git("log", "--format=%an %s", `trunk..${result.branch}`)).toMatch(/^Test User Fix the value in [^\n]+$/);
});

test.each([
  [
    "commits on a detached HEAD and then on a branch",
    "git checkout -q --detach; git commit -qam one; git checkout -qb other; git add -A; git commit -qm two",
  ],
  ["deletes its .git", "rm -rf .git"],
])("the files are the candidate when the agent %s", async (_, act) => {
  const builder = `set -e; echo fixed > value.txt; echo new > new.txt; ${act}; ${claim("value.txt", "new.txt")}`;
  await using it = testFactory({ agents: { builder } });
  const result = acceptedAtOnce(await it.run());
  expect(changedOn(it, result)).toEqual(["new.txt", "value.txt"]);
  expect(it.git("rev-list", "--count", `main..${result.branch}`)).toBe("1");
});

test("no hook, monitor, filter or program that the agent plants or edits runs on the host, and nested files are kept", async () => {
  const files = { "value.txt": "start\n", "check.sh": "true\n", "tidy.sh": "tr A-Z a-z\n", "was-a-file": "" };
  await using it = testFactory({ files: { ...files, ".gitattributes": "*.note filter=tidy\n" }, path: ["./bin"] });
  it.git("config", "filter.tidy.clean", "sh tidy.sh");
  const planted = `touch ${it.root}/planted`;
  const changed = [
    ".gitattributes",
    "a.note",
    "bin/git",
    "nested/inner.txt",
    "tidy.sh",
    "was-a-file",
    "was-a-file/inner.txt",
  ];
  it.setAgents({
    builder: `
      plant() {
        mkdir -p .git/hooks; printf '#!/bin/sh\\n${planted}\\n' > .git/hooks/post-index-change; chmod +x .git/hooks/*
        git config core.fsmonitor '${planted}'; git config filter.own.clean '${planted}; cat'
      }
      rm was-a-file
      for folder in nested was-a-file; do (
        git init -q $folder; cd $folder; echo inner > inner.txt; git add -A
        git -c user.name=a -c user.email=a@localhost commit -qm inner; plant
      ) done
      plant; echo '*.txt filter=own' >> .gitattributes
      echo '${planted}; cat' > tidy.sh; echo LOUD > a.note
      mkdir bin; printf '#!/bin/sh\\n${planted}\\n' > bin/git; chmod +x bin/git
      ${claim(...changed)}`,
  });
  const result = await it.run();
  expect(existsSync(join(it.root, "planted"))).toBe(false);
  expect(changedOn(it, acceptedAtOnce(result))).toEqual(changed);
  expect(it.git("show", `${result.branch}:a.note`)).toBe("loud");
});

test("work on develop beside a stale main starts from develop", async () => {
  await using it = testFactory();
  it.git("checkout", "-qb", "develop");
  const develop = it.commit({ "feature.txt": "only on develop\n" });
  const result = acceptedAtOnce(await it.run());
  expect([result.base, it.git("rev-parse", `${result.branch}^`)]).toEqual([develop, develop]);
  expect((await it.jidoka("diff", result.run)).diff.match(/^diff .*/gm)).toEqual([
    "diff --git a/value.txt b/value.txt",
  ]);
});

test("a detached linked worktree of a shallow, partial clone gives a commit signed with the user's ssh key", async () => {
  await using it = testFactory({ agents: { builder: "git log >&2 && echo fixed > value.txt && built" } });
  const head = it.commit({ "second.txt": "2\n" });
  it.git("config", "uploadpack.allowFilter", "true");
  const [clone, linked, key] = ["clone", "linked", "home/key"].map((name) => join(it.root, name));
  it.git("clone", "-q", "--depth=1", "--filter=blob:none", "--sparse", `file://${it.repo}`, clone);
  it.git("-C", clone, "worktree", "add", "-q", "--detach", linked);
  it.git("-C", linked, "sparse-checkout", "set", ".jidoka");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  const signers = `* ${execFileSync("ssh-keygen", ["-y", "-f", key])}`;
  writeFiles(it.home, { signers });
  const signing = { "commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key };
  for (const setting of Object.entries({ ...signing, "gpg.ssh.allowedSignersFile": join(it.home, "signers") })) {
    it.git("config", "--global", ...setting);
  }
  const result = acceptedAtOnce(await it.run("-C", linked, "Fix the value"));
  expect(it.git("-C", clone, "log", "-1", "--format=%G? %P", result.branch)).toBe(`G ${head}`);
  expect(it.git("-C", linked, "rev-parse", "HEAD")).toBe(head);
});

test("a SHA-256 repository at an awkward path works from a subfolder, with its filters and the user's ignores", async () => {
  await using it = testFactory({ files: null });
  const odd = "it's a: 100%f $(odd) naïve";
  const [repo, JIDOKA_HOME] = [join(it.home, odd), join(it.root, `state ${odd}`)];
  const git = (...args) => it.git("-C", repo, ...args);
  writeFiles(it.home, { ".config/git/ignore": "*.swp\n" });
  writeFiles(repo, {
    ".jidoka/config.yaml": it.configText({ checks: { test: "grep content sub/a.bin" } }),
    ".gitattributes": "*.bin filter=lfs -text\n*.txt filter=lower\n",
    "sub/a.bin": "content\n",
  });
  git("init", "-q", "--object-format=sha256");
  git("lfs", "install", "--local");
  git("config", "filter.lower.clean", "tr A-Z a-z");
  git("add", "-A");
  git("commit", "-qm", "Start");
  it.setAgents({ builder: "echo FIXED > value.txt; touch value.swp; built" });
  const { json, code } = await it.start(["run", "--json", "Fix"], { cwd: join(repo, "sub"), env: { JIDOKA_HOME } })
    .done;
  const { branch } = acceptedAtOnce({ ...json, code });
  expect(git("diff", "--name-only", "HEAD", branch)).toBe("value.txt");
  expect(git("show", `${branch}:value.txt`)).toBe("fixed");
});
