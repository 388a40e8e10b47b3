import { groupBy } from "../../core/groups.js";
import type { Forge, Pull, PullReview } from "../forge.js";
import { type Client, PAGE, query, Refusal } from "./client.js";
import { authorOf, type Place } from "./issues.js";

interface PullReply {
  number: number;
  html_url: string;
  body: string | null;
  state: string;
  draft?: boolean;
  merged_at: string | null;
  merge_commit_sha: string | null;
  mergeable?: boolean | null;
  mergeable_state?: string;
  updated_at: string;
  head: { ref: string; sha: string; repo: { full_name: string } | null };
  base: { ref: string; repo: { full_name: string } };
}

function mergeabilityOf({ mergeable, mergeable_state }: PullReply): Pull["mergeability"] {
  if (typeof mergeable !== "boolean" || mergeable_state === "unknown") return "unknown";
  if (!mergeable) return "conflict";
  return mergeable_state === "blocked" || mergeable_state === "behind" ? "blocked" : "clean";
}

const pullOf = (reply: PullReply): Pull => ({
  number: reply.number,
  url: reply.html_url,
  body: reply.body ?? "",
  draft: reply.draft ?? false,
  state: reply.merged_at ? "merged" : reply.state === "open" ? "open" : "closed",
  fromFork: reply.head.repo?.full_name !== reply.base.repo.full_name,
  branch: reply.head.ref,
  head: reply.head.sha,
  target: reply.base.ref,
  // Before the merge this field names a trial commit.
  mergedAs: reply.merged_at ? reply.merge_commit_sha : null,
  mergeability: mergeabilityOf(reply),
  updatedAt: Date.parse(reply.updated_at),
});

const VERDICTS: Record<string, PullReview["verdict"]> = {
  APPROVED: "approved",
  CHANGES_REQUESTED: "changes",
  COMMENTED: "comment",
  DISMISSED: "dismissed",
};

const QUEUE = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { id isMergeQueueEnabled isInMergeQueue } }
}`;

const ENQUEUE = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { clientMutationId }
}`;

const outcomeOf = (asking: Promise<unknown>) =>
  asking.then(
    () => ({}),
    (error: unknown) => {
      if (error instanceof Refusal && [405, 409, 422].includes(error.status)) return { refused: error.reason };
      throw error;
    },
  );

export function pullsOn(client: Client, place: Place) {
  const paged = { ...place, per_page: PAGE };
  type Queue = { repository: { pullRequest: { id: string; isMergeQueueEnabled: boolean; isInMergeQueue: boolean } } };
  const queueOf = async (number: number) =>
    (await query<Queue>(client, QUEUE, { ...place, number })).repository.pullRequest;
  return {
    async pull(pull_number) {
      const route = "GET /repos/{owner}/{repo}/pulls/{pull_number}";
      return pullOf((await client.request(route, { ...place, pull_number })).data);
    },
    async pullFrom(branch) {
      const listed = { ...paged, head: `${place.owner}:${branch}`, state: "all" } as const;
      const all = (await client.paginate("GET /repos/{owner}/{repo}/pulls", listed)).map(pullOf);
      return all.find((pull) => pull.branch === branch && !pull.fromFork);
    },
    async openPull({ branch: head, target: base, title, body, draft }) {
      const opened = { ...place, head, base, title, body, draft };
      return pullOf((await client.request("POST /repos/{owner}/{repo}/pulls", opened)).data);
    },
    async setPullBody(pull_number, body) {
      await client.request("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", { ...place, pull_number, body });
    },
    async reviews(pull_number) {
      const about = { ...paged, pull_number };
      const reviews = await client.paginate("GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews", about);
      if (reviews.length === 0) return [];
      const lines = await client.paginate("GET /repos/{owner}/{repo}/pulls/{pull_number}/comments", about);
      const byReview = groupBy(lines, (each) => [Number(each.pull_request_review_id)]);
      return reviews.flatMap(({ id, user, state, commit_id, body }) => {
        const verdict = VERDICTS[state];
        const own = (byReview.get(Number(id)) ?? []).map((each) => ({
          id: Number(each.id),
          body: each.body,
          path: each.path,
          line: each.line ?? undefined,
        }));
        return verdict ? { id: Number(id), author: authorOf(user), verdict, commit: commit_id, body, lines: own } : [];
      });
    },
    async mergeQueue(number) {
      const { isMergeQueueEnabled: enabled, isInMergeQueue: queued } = await queueOf(number);
      return { enabled, queued };
    },
    async merge(pull_number, sha, { title, body }) {
      const { data } = await client.request("GET /repos/{owner}/{repo}", { ...place });
      // A merge commit keeps the commit that has the receipt in the history.
      const others = data.allow_squash_merge === false ? "rebase" : "squash";
      const merge_method = data.allow_merge_commit === false ? others : "merge";
      const asked = { ...place, pull_number, sha, commit_title: title, commit_message: body };
      const route = "PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge";
      return outcomeOf(client.request(route, { ...asked, merge_method }));
    },
    enqueue: async (number, head) => outcomeOf(query(client, ENQUEUE, { id: (await queueOf(number)).id, head })),
  } satisfies Partial<Forge>;
}
