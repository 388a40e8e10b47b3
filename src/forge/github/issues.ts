import type { Author, Comment, Forge, Issue } from "../forge.js";
import { type Client, PAGE, query, unless } from "./client.js";

export interface Place {
  owner: string;
  repo: string;
}

type User = { login: string; type?: string } | null | undefined;

/** A deleted account is nobody, and may do nothing. */
export const authorOf = (user: User): Author => ({ login: user?.login ?? "ghost", bot: !user || user.type === "Bot" });

interface IssueReply {
  number: number;
  title: string;
  body?: string | null;
  html_url: string;
  state: string;
  pull_request?: object;
  updated_at: string;
}

const issueOf = (reply: IssueReply): Issue => ({
  number: reply.number,
  title: reply.title,
  body: reply.body ?? "",
  url: reply.html_url,
  open: reply.state === "open",
  isPull: Boolean(reply.pull_request),
  updatedAt: Date.parse(reply.updated_at),
});

interface CommentReply {
  id: number | bigint;
  issue_url: string;
  user: User;
  body?: string;
  created_at: string;
  updated_at: string;
}

const commentOf = (reply: CommentReply): Comment => ({
  id: Number(reply.id),
  thread: Number(reply.issue_url.split("/").at(-1)),
  author: authorOf(reply.user),
  body: reply.body ?? "",
  createdAt: Date.parse(reply.created_at),
  updatedAt: Date.parse(reply.updated_at),
});

/** REST does not say when a text was edited. */
const LAST_EDITED = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issueOrPullRequest(number: $number) { ... on Comment { lastEditedAt } }
  }
}`;

export function issuesOn(client: Client, place: Place) {
  const paged = { ...place, per_page: PAGE };
  const eventsOf = (issue_number: number) =>
    client.paginate("GET /repos/{owner}/{repo}/issues/{issue_number}/events", { ...paged, issue_number });
  return {
    async issue(issue_number) {
      const reply = await client
        .request("GET /repos/{owner}/{repo}/issues/{issue_number}", { ...place, issue_number })
        .catch(unless(404, 410));
      return reply && issueOf(reply.data);
    },
    async openIssuesLabelled(labels) {
      const listed = { ...paged, labels, state: "open", direction: "asc" } as const;
      return (await client.paginate("GET /repos/{owner}/{repo}/issues", listed)).map(issueOf);
    },
    async labelling(number, label) {
      const latest = (await eventsOf(number)).findLast(
        (each) => each.event === "labeled" && "label" in each && each.label.name.toLowerCase() === label.toLowerCase(),
      );
      return latest && { id: Number(latest.id), author: authorOf(latest.actor), at: Date.parse(latest.created_at) };
    },
    async lastEdited(number) {
      type Reply = { repository: { issueOrPullRequest: { lastEditedAt: string | null } } };
      const { lastEditedAt } = (await query<Reply>(client, LAST_EDITED, { ...place, number })).repository
        .issueOrPullRequest;
      const renamed = (await eventsOf(number)).findLast(({ event }) => event === "renamed")?.created_at;
      return Math.max(...[lastEditedAt, renamed].map((time) => (time ? Date.parse(time) : 0)));
    },
    async comments(issue_number) {
      const route = "GET /repos/{owner}/{repo}/issues/{issue_number}/comments";
      return (await client.paginate(route, { ...paged, issue_number })).map(commentOf);
    },
    async commentsSince(time) {
      const since = new Date(time).toISOString().replace(/\.\d+/, "");
      const listed = { ...paged, since, sort: "created", direction: "asc" } as const;
      return (await client.paginate("GET /repos/{owner}/{repo}/issues/comments", listed)).map(commentOf);
    },
    async addComment(issue_number, body) {
      const route = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
      return commentOf((await client.request(route, { ...place, issue_number, body })).data);
    },
    async editComment({ id }, body) {
      const route = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";
      return commentOf((await client.request(route, { ...place, comment_id: id, body })).data);
    },
  } satisfies Partial<Forge>;
}
