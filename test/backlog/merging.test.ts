import { expect, test } from "vitest";
import { builder, statuses, testBacklog } from "./support.js";

const orMerging = (merge, cases) =>
  `case $prompt in *"Join changes that"*) ${merge}; built; exit ;; esac\n${builder(cases)}`;

test("a conflict goes to a builder, who cannot leave its markers in", async () => {
  const resolve = `[ $JIDOKA_ATTEMPT = 1 ] || echo "1 and 2" > value.txt`;
  const agents = { builder: orMerging(resolve, "1|2) echo $n > value.txt ;;") };
  await using night = testBacklog({ 1: {}, 2: {} }, { agents });
  const outcome = await night.backlog("--parallel", "2", "--into", "morning");

  expect(outcome).toMatchObject({ stop: "all_done", into: { commit: night.git("rev-parse", "morning") } });
  expect(night.git("show", "morning:value.txt")).toBe("1 and 2");
  const parents = night.git("log", "-1", "--format=%P", "morning").split(" ");
  expect(parents).toEqual(outcome.issues.map(({ result }) => result.commit));
  expect((await night.backlog("--into", "morning")).into).toEqual(outcome.into);
  expect(await night.backlog("--into", "main")).toMatchObject({ code: 2, error: { code: "bad_branch" } });
});

test("changes that pass alone and fail together are no base for a dependent, and are not gathered", async () => {
  const config = { checks: { test: "! ls f1.txt f2.txt" } };
  await using night = testBacklog(
    { 1: {}, 2: {}, 3: { BLOCKERS: [1, 2] } },
    { config, agents: { builder: orMerging(":") } },
  );
  const outcome = await night.backlog("--parallel", "2", "--max-retries", "0", "--into", "morning");

  expect(outcome).toMatchObject({ code: 1, into: { commit: null, result: { status: "rejected" } } });
  expect(statuses(outcome)).toEqual(["done", "done", "ready"]);
  expect(outcome.issues[2].why).toContain("its blockers do not go together");
  expect(night.git("branch", "--list", "morning")).toBe("");
});

test("blockers from an earlier night count, whether or not the user has merged them since", async () => {
  await using night = testBacklog({ 1: {}, 2: {}, 3: { BLOCKERS: [2], STATUS: "archived" }, 4: { BLOCKERS: [1, 3] } });
  const [first] = (await night.backlog("--parallel", "2")).issues;
  night.git("merge", "--squash", first.result.branch);
  night.git("commit", "--no-edit");
  night.commit({ "f1.txt": "reworked by the user\n" });
  night.edit(3, (text) => text.replace("archived", "done"));
  const { branch } = (await night.backlog()).issues[3].result;

  expect(night.git("show", `${branch}:f4.txt`)).toBe("f1.txt\nf2.txt");
  expect(night.git("show", `${branch}:f1.txt`)).toBe("reworked by the user");
});

test("a run that waited for a waiver goes on once it has one, and the merge does not ask again", async () => {
  const declared = `built '"protectedEdits":[{"path":"CODEOWNERS","reason":"the issue asks for it"}]'`;
  const agents = { builder: builder(`2) echo "* @team" > CODEOWNERS; ${declared}; exit ;;`) };
  await using night = testBacklog({ 1: {}, 2: {} }, { agents });
  const first = await night.backlog("--parallel", "2");
  expect([first.stop, ...statuses(first)]).toEqual(["only_blocked_or_hitl", "done", "blocked"]);

  const { run, findings } = first.issues[1].result;
  await night.jidoka("waive", run, findings[0].id, "--class", "intended", "--reason", "asked for");
  const second = await night.backlog("--into", "morning");
  expect(second).toMatchObject({ stop: "all_done", issues: [{}, { result: { run, status: "accepted" } }] });
  expect(night.git("show", "morning:CODEOWNERS")).toBe("* @team");
});
