import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Workflow } from "../../api/workflow.js";
import { JidokaError } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { headline, plural } from "../../core/text.js";
import { type Draft, draftFiles, draftsEnvelope, problemsInDrafts } from "../../intake/backlog/drafts.js";
import { IssueFolder } from "../../intake/backlog/folder.js";
import { describeProblem } from "../../intake/backlog/issue.js";
import { planBacklog } from "../../intake/backlog/plan.js";
import { afterResult } from "../../intake/backlog/stop.js";
import { phasesOf } from "../../ledger/journal.js";
import { latestWithKey } from "../../ledger/runs.js";
import { writeAtomically } from "../../system/files.js";
import type { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";
import { checkTask, plan, submit } from "../submit.js";
import { Crew, type Watch } from "./crew.js";
import { canGoOn } from "./history.js";
import { type NightOutcome, outcomesOf } from "./outcome.js";

const INSTRUCTIONS = `Split the task into issues, and list them under "issues". Write no plan file.
Each is one outcome that a user could observe, through every layer that it needs, and small enough for one sitting.
Give it up to five acceptance conditions that a test could show.
Under "blockers", give the places in your list (from 1) of the issues whose work it builds on, and no others.
Give "commands" only where a shell command beside the repository's checks would prove it.
Where a person must decide something first, say what under "decision", and do not decide it yourself.`;

export const drafting: Workflow = async (run) => {
  const { issues } = await run.agent("draft", {
    role: "planner",
    prompt: INSTRUCTIONS,
    output: draftsEnvelope,
    correctGates: true,
    gates: [({ envelope }) => problemsInDrafts(envelope.issues).map(describeProblem)],
  });
  return run.finish({ accepted: true, reason: `The planner drafted ${plural(issues.length, "issue")}.` });
};

/** Has the planner draft issues from a specification. They go in `drafts/`, where no night takes them. */
export async function draftBacklog(
  factory: Factory,
  repository: Repository,
  { path, spec, base = "HEAD" }: { path: string; spec: string; base?: string },
  watch: Watch & { say(text: string): void },
): Promise<NightOutcome> {
  checkTask(spec);
  const target = join(path, "drafts");
  if (existsSync(target) && readdirSync(target).some((name) => name.endsWith(".md"))) {
    const message = `${target} already holds drafts.`;
    throw new JidokaError("drafts_exist", { message, next: "Move them up into the backlog, or delete them." });
  }
  const issues = existsSync(path) ? new IssueFolder(path).readSound().issues : [];
  const known = issues.filter(({ status }) => status !== "archived").map(({ title }) => `- ${title}`);
  const task = [spec, ...(known.length > 0 ? [`These issues exist already:\n${known.join("\n")}`] : [])].join("\n\n");
  const options = { base: await repository.resolve(base), actor: await repository.identity(), allow: [] };
  const key = `draft ${digest([repository.id, path, task])}`;

  const crew = new Crew(factory, watch);
  const start = async () => {
    const planned = await plan(factory, repository, { workflow: { name: "draft", checks: false } });
    for (const note of planned.notes) watch.say(note);
    const order = {
      task,
      title: `Draft issues: ${headline(spec).replace(/^#+ /, "")}`,
      source: { kind: "draft" },
      key,
      options,
    };
    return crew.drive(await submit(factory, planned, order), "draft", planned.equipment);
  };
  const earlier = await latestWithKey(factory.ledger, key);
  const result = await (earlier && canGoOn(earlier) ? crew.adopt(earlier.id, "draft") : start());
  if (result.status !== "accepted") {
    const detail = `Run ${result.run} is ${result.status}: ${result.reason}`;
    return { stop: afterResult(result).reason ?? "only_blocked_or_hitl", detail, issues: [] };
  }

  const phase = (await phasesOf(factory.ledger, result.run)).find(({ key: place }) => place === "draft");
  const { value } = JSON.parse(phase?.outcome ?? "") as { value: { envelope: { issues: Draft[] } } };
  for (const [name, text] of draftFiles(value.envelope.issues, issues.at(-1)?.number ?? 0)) {
    writeAtomically(join(target, name), text);
  }
  const drafted = planBacklog(new IssueFolder(target).read(), { pasts: new Map(), marks: {} });
  const detail = `Read and edit them in ${target}, then accept them by moving them up into ${path}.`;
  return { stop: "drafted", detail, issues: await outcomesOf(drafted) };
}
