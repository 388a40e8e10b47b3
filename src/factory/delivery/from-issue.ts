import { JidokaError } from "../../core/errors.js";
import { UNFINISHED } from "../../core/result.js";
import type { Forge, Issue } from "../../forge/forge.js";
import { openForge } from "../../forge/open.js";
import { Remote } from "../../forge/remote.js";
import { taskOf } from "../../intake/github/requests.js";
import { getRun } from "../../ledger/runs.js";
import { getThread } from "../../ledger/threads.js";
import type { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";
import type { Order } from "../submit.js";

/** An issue or pull request as a work. Unless a base is named, it starts from the forge's default branch. */
export async function orderFor(
  repository: Repository,
  forge: Forge,
  issue: Issue,
  asked: { actor: string; words: string; baseRef?: string },
): Promise<Order> {
  const { number, isPull, title, url } = issue;
  const { actor, words, baseRef } = asked;
  const base = baseRef
    ? await repository.resolve(baseRef)
    : await new Remote(repository, forge).tip(await forge.defaultBranch());
  const options = { base, baseRef, actor, allow: [], thread: { number, isPull } };
  return { title, task: taskOf(issue, words), source: { kind: "github", number, url }, options };
}

/** What `run --issue` submits: the issue's text as it is now, on the word of the person who is logged in. */
export async function orderOfIssue(factory: Factory, repository: Repository, number: number, baseRef?: string) {
  const forge = await openForge(repository, factory.redactor);
  const issue = await forge.issue(number);
  if (!issue?.open || issue.isPull) {
    const why = !issue ? "does not exist" : issue.isPull ? "is a pull request" : "is closed";
    throw new JidokaError("bad_issue", { message: `${forge.name}#${number} ${why}.`, next: "Name an open issue." });
  }
  const running = (await getThread(factory.ledger, { repository: repository.id, number }))?.run;
  if (running && UNFINISHED.includes((await getRun(factory.ledger, running)).status)) {
    const next = `Go on with: jidoka resume ${running}\nOr end it with: jidoka cancel ${running}`;
    throw new JidokaError("issue_busy", { message: `Run ${running} is already working on #${number}.`, next });
  }
  const login = await forge.self();
  if (!login.endsWith("[bot]") && !(await forge.mayWrite({ login, bot: false }))) {
    const message = `${login} may not write to ${forge.name}, and so may not start work on it.`;
    throw new JidokaError("no_write_access", { message, next: "Log in as someone who may." });
  }
  return orderFor(repository, forge, issue, { actor: await repository.identity(), words: "", baseRef });
}
