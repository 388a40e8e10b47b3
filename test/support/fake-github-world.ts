import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const IDENTITY = ["AUTHOR", "COMMITTER"].flatMap((who) => [
  [`GIT_${who}_NAME`, "GitHub"],
  [`GIT_${who}_EMAIL`, "github@example.invalid"],
]);

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)/gi;

/** One repository's state on the fake GitHub, over a real bare repository, and what people can do to it. */
export function createWorld(bare, changed) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", ...Object.fromEntries(IDENTITY) };
  const run = (args, options = {}) =>
    execFileSync("git", args, {
      cwd: bare,
      encoding: "utf8",
      stdio: "pipe",
      ...options,
      env: { ...env, ...options.env },
    }).trim();
  const git = (...args) => run(args);
  let [clock, ids] = [0, 1000];

  const world = {
    git,
    issues: [],
    comments: [],
    deployments: [],
    permissions: { maintainer: "write", operator: "write", outsider: "read" },
    /** What CI says of a commit. */
    checkRuns: () => [{ name: "build", conclusion: "success" }],
    statuses: () => [],
    protection: { contexts: [], rules: [], blocked: false, queue: false },
    methods: { allow_merge_commit: true, allow_squash_merge: true },
    onDeployment: () => {},

    nextId: () => ++ids,
    /** GitHub's times are whole seconds, so each event here takes one. */
    tick() {
      clock = Math.max(clock + 1000, Math.floor(Date.now() / 1000) * 1000);
      return new Date(clock).toISOString().replace(".000", "");
    },
    tip(branch) {
      try {
        return readFileSync(join(bare, "refs/heads", branch), "utf8").trim();
      } catch {
        return undefined;
      }
    },
    get pulls() {
      return world.issues.filter(({ branch }) => branch).map((pull) => world.thread(pull.number));
    },
    /** An issue or a pull request, which follows its branch while it is open. */
    thread(number) {
      const thread = world.issues[number - 1];
      const tip = thread?.branch && thread.state === "open" && !thread.fork ? world.tip(thread.branch) : thread?.head;
      if (tip !== thread?.head)
        Object.assign(thread, tip ? { head: tip } : { state: "closed" }, { updated_at: world.tick() });
      return thread;
    },
    change(number, changes, event) {
      const thread = Object.assign(world.thread(number), changes, { updated_at: world.tick() });
      if (event) thread.events.push({ id: world.nextId(), created_at: thread.updated_at, ...event });
      changed(thread.branch ? "pull_request" : "issues");
      return thread;
    },
    openIssue({ title = "Fix the value", body = "", by = "maintainer", ...more } = {}) {
      const number = world.issues.length + 1;
      world.issues.push({ number, title, body, by, state: "open", labels: [], events: [], reviews: [], ...more });
      return world.change(number, {});
    },
    label: (number, by = "maintainer", name = "jidoka") =>
      world.change(number, { labels: [name] }, { event: "labeled", by, label: { name } }),
    edit: (number, body) => world.change(number, { body, editedAt: world.tick() }),
    rename: (number, title) => world.change(number, { title }, { event: "renamed", rename: { to: title } }),
    close: (number) => world.change(number, { state: "closed" }),
    comment(number, body, by = "maintainer") {
      const { updated_at } = Object.assign(world.thread(number), { updated_at: world.tick() });
      world.comments.push({ id: world.nextId(), number, body, by, created_at: updated_at, updated_at });
      changed("issue_comment");
      return world.comments.at(-1);
    },
    review(number, state, { by = "maintainer", body = "", lines = [], commit } = {}) {
      const { reviews, head } = world.change(number, {});
      const numbered = lines.map((line) => ({ id: world.nextId(), ...line }));
      reviews.push({ id: world.nextId(), state, by, body, commit_id: commit ?? head, lines: numbered });
    },
    /** A person's push of some files, to a branch that starts from main if it is new. */
    push(branch, files, message = "A person's commit") {
      const [parent, index] = [world.tip(branch) ?? world.tip("main"), { GIT_INDEX_FILE: join(bare, "index") }];
      run(["read-tree", parent], { env: index });
      for (const [path, input] of Object.entries(files)) {
        const blob = run(["hash-object", "-w", "--stdin"], { input });
        run(["update-index", "--add", "--cacheinfo", `100644,${blob},${path}`], { env: index });
      }
      const commit = git("commit-tree", run(["write-tree"], { env: index }), "-p", parent, "-m", message);
      git("update-ref", `refs/heads/${branch}`, commit);
      return commit;
    },
    /** The tree that a merge would give; undefined with a conflict. */
    mergedTree({ target, head }) {
      try {
        return git("merge-tree", "--write-tree", world.tip(target), head);
      } catch {
        return undefined;
      }
    },
    merge(number, { method = "merge", message = "Merge" } = {}) {
      const pull = world.thread(number);
      const before = world.tip(pull.target);
      const parents = [before, ...(method === "merge" ? [pull.head] : [])].flatMap((parent) => ["-p", parent]);
      const commit = git("commit-tree", world.mergedTree(pull), ...parents, "-m", message);
      git("update-ref", `refs/heads/${pull.target}`, commit, before);
      world.change(number, { state: "closed", merged_at: world.tick(), mergedAs: commit, queued: false });
      for (const [, closed] of `${pull.body}\n${git("log", "--format=%B", `${before}..${commit}`)}`.matchAll(CLOSING))
        if (world.thread(Number(closed))) world.close(Number(closed));
      return commit;
    },
    report: (deployment, state, description = "") =>
      deployment.statuses.unshift({ id: world.nextId(), state, description }),
  };
  return world;
}
