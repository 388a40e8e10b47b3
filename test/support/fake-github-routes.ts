/** A reply other than the usual one. */
export class Answer {
  status;
  value;
  headers;

  constructor(status, value, headers = {}) {
    Object.assign(this, { status, value, headers });
  }
}

const refuse = (status, message) => new Answer(status, { message, documentation_url: "https://docs.github.com/rest" });
const created = (value) => new Answer(201, value);

/** The operations that change something, by the name that tests trap and count them under. */
export const EFFECTS = {
  "pulls/create": "pull",
  "pulls/update": "pull edit",
  "pulls/merge": "merge",
  "issues/create-comment": "comment",
  "issues/update-comment": "comment edit",
  "repos/create-deployment": "deployment",
  "repos/create-deployment-status": "deployment status",
};

/** The REST operations by GitHub's ids. Each gives only the fields that mean something; the rest are filled in. */
export function operationsOf(world, { site, name, appToken }) {
  const user = (login = "maintainer") => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
  const about = ({ number, title, body, state, updated_at, by, branch }) => ({
    number,
    title,
    body: body || null,
    state,
    updated_at,
    user: user(by),
    html_url: `${site}/${name}/${branch ? "pull" : "issues"}/${number}`,
  });
  const issue = (each) => ({ ...about(each), ...(each.branch && { pull_request: {} }) });
  const pull = (each) => ({
    ...about(each),
    draft: each.draft ?? false,
    merged_at: each.merged_at ?? null,
    // As on GitHub, an open pull request names a trial merge here.
    merge_commit_sha: each.mergedAs ?? "f".repeat(40),
    head: { ref: each.branch, sha: each.head, repo: { full_name: each.fork ?? name } },
    base: { ref: each.target, repo: { full_name: name } },
  });
  const comment = ({ number, by, ...rest }) => ({ ...rest, user: user(by), issue_url: `${site}/issues/${number}` });
  const deployment = ({ id, sha, environment, payload, created_at }) => ({ id, sha, environment, payload, created_at });
  const deploymentWith = (id) => world.deployments.find((each) => each.id === id);

  /** It is unknown at the first asking after either branch has moved. */
  function mergeability(each) {
    const key = `${each.head} ${world.tip(each.target)}`;
    if (each.state !== "open" || each.tested?.key !== key) {
      each.tested = { key, clean: each.state === "open" && world.mergedTree(each) !== undefined };
      return { mergeable: null, mergeable_state: "unknown" };
    }
    const state = world.protection.blocked ? "blocked" : "clean";
    return { mergeable: each.tested.clean, mergeable_state: each.tested.clean ? state : "dirty" };
  }

  return {
    "users/get-authenticated": ({ caller }) => ({ ...user(caller), user_view_type: "public" }),
    "apps/get-repo-installation": () => ({ id: 7, app_slug: "factory" }),
    "apps/create-installation-access-token": () =>
      created({ token: appToken, expires_at: new Date(Date.now() + 3_600_000).toISOString() }),
    "repos/get": () => ({ full_name: name, default_branch: "main", ...world.methods }),
    "repos/get-collaborator-permission-level": ({ username }) =>
      world.permissions[username] ? { permission: world.permissions[username] } : refuse(404, "Not Found"),
    "repos/get-branch": ({ branch }) => ({
      name: branch,
      protection: { required_status_checks: { contexts: world.protection.contexts } },
    }),
    "repos/get-branch-rules": () =>
      world.protection.rules.map((context) => ({
        type: "required_status_checks",
        parameters: { required_status_checks: [{ context }] },
      })),

    "issues/get": ({ issue_number }) =>
      world.thread(issue_number) ? issue(world.thread(issue_number)) : refuse(404, "Not Found"),
    "issues/list-for-repo": ({ labels, state }) =>
      world.issues.filter((each) => each.state === state && each.labels.includes(labels)).map(issue),
    "issues/list-events": ({ issue_number }) =>
      world.thread(issue_number).events.map(({ by, ...event }) => ({ ...event, actor: user(by) })),
    "issues/list-comments": ({ issue_number }) =>
      world.comments.filter(({ number }) => number === issue_number).map(comment),
    "issues/list-comments-for-repo": ({ since }) =>
      world.comments.filter(({ updated_at }) => updated_at >= since).map(comment),
    "issues/create-comment": ({ issue_number, body, caller }) =>
      created(comment(world.comment(issue_number, body, caller))),
    "issues/update-comment": ({ comment_id, body }) => {
      const edited = world.comments.find(({ id }) => id === comment_id);
      return comment(Object.assign(edited, { body, updated_at: world.tick() }));
    },

    "pulls/get": ({ pull_number }) => ({
      ...pull(world.thread(pull_number)),
      ...mergeability(world.thread(pull_number)),
    }),
    "pulls/list": ({ head }) =>
      world.pulls
        .filter(({ branch }) => head === `${name.split("/")[0]}:${branch}`)
        .reverse()
        .map(pull),
    "pulls/create": ({ head: branch, base: target, title, body, draft, caller: by }) => {
      if (!world.tip(branch) || !world.tip(target) || body.length > 65_536) return refuse(422, "Validation Failed");
      if (world.pulls.some((each) => each.branch === branch && each.state === "open"))
        return refuse(422, "A pull request already exists");
      return created(pull(world.openIssue({ branch, target, title, body, draft, by, head: world.tip(branch) })));
    },
    "pulls/update": ({ pull_number, body }) => pull(world.change(pull_number, { body })),
    "pulls/list-reviews": ({ pull_number }) =>
      world
        .thread(pull_number)
        .reviews.map(({ id, state, body, commit_id, by }) => ({ id, state, body, commit_id, user: user(by) })),
    "pulls/list-review-comments": ({ pull_number }) =>
      world
        .thread(pull_number)
        .reviews.flatMap(({ id, lines }) => lines.map((line) => ({ ...line, pull_request_review_id: id }))),
    // Like an administrator's, this merge is let past branch protection.
    "pulls/merge": ({ pull_number, sha, merge_method: method, commit_title, commit_message }) => {
      const each = world.thread(pull_number);
      const allowed = world.methods[{ merge: "allow_merge_commit", squash: "allow_squash_merge" }[method]] ?? true;
      if (each.state !== "open" || each.draft || world.protection.queue || !allowed || !world.mergedTree(each))
        return refuse(405, "Pull Request is not mergeable");
      if (sha !== each.head) return refuse(409, "Head branch was modified. Review and try the merge again.");
      return {
        merged: true,
        sha: world.merge(pull_number, { method, message: `${commit_title}\n\n${commit_message}` }),
      };
    },

    "checks/list-for-ref": ({ ref }) => ({
      check_runs: world.checkRuns(ref).map(({ name: check, conclusion = null, log }) => {
        const id = world.nextId();
        if (log) world.logs = { ...world.logs, [id]: log };
        const status = conclusion ? "completed" : "in_progress";
        return { id: log ? id : 1, name: check, status, conclusion, app: { slug: "github-actions" } };
      }),
    }),
    "repos/list-commit-statuses-for-ref": ({ ref }) => world.statuses(ref),
    "actions/download-job-logs-for-workflow-run": ({ job_id }) =>
      new Answer(302, undefined, { location: `${site}/logs/${job_id}` }),

    "repos/list-deployments": ({ environment }) =>
      world.deployments
        .filter((each) => each.environment === environment)
        .reverse()
        .map(deployment),
    "repos/create-deployment": ({ ref, environment, payload, auto_merge = true, required_contexts }) => {
      if (auto_merge || !required_contexts) return new Answer(202, { message: "Auto-merged main into the ref." });
      const made = { id: world.nextId(), sha: ref, environment, payload, created_at: world.tick(), statuses: [] };
      world.deployments.push(made);
      world.onDeployment(made);
      return created(deployment(made));
    },
    "repos/list-deployment-statuses": ({ deployment_id }) =>
      deploymentWith(deployment_id)?.statuses ?? refuse(404, "Not Found"),
    "repos/create-deployment-status": ({ deployment_id, state, description }) => {
      world.report(deploymentWith(deployment_id), state, description);
      return created(deploymentWith(deployment_id).statuses[0]);
    },
  };
}

/** The little of GraphQL that REST has no answer to. */
export function graphqlRootOf(world) {
  const thread = ({ number }) => {
    const { branch, editedAt, queued = false } = world.thread(number);
    const queue = { isMergeQueueEnabled: world.protection.queue, isInMergeQueue: queued };
    return { __typename: branch ? "PullRequest" : "Issue", id: `PR_${number}`, lastEditedAt: editedAt, ...queue };
  };
  return {
    repository: () => ({ issueOrPullRequest: thread, pullRequest: thread }),
    enqueuePullRequest({ input }) {
      const pull = world.thread(Number(input.pullRequestId.slice(3)));
      if (pull.head !== input.expectedHeadOid || pull.queued)
        throw Object.assign(new Error("It cannot be queued."), { isRefusal: true });
      pull.queued = true;
      return {};
    },
  };
}
