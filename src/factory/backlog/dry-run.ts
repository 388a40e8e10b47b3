import type { IssueFolder } from "../../intake/backlog/folder.js";
import { forecast, planBacklog } from "../../intake/backlog/plan.js";
import type { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";
import { BacklogHistory } from "./history.js";
import { type NightOutcome, outcomesOf } from "./outcome.js";

/** What a night would take, in order, and why it would leave the rest. `state` is absent where there is no ledger yet. */
export async function dryRun(
  folder: IssueFolder,
  state: { factory: Factory; repository: Repository } | undefined,
  most = Infinity,
): Promise<NightOutcome> {
  const backlog = folder.readSound();
  const known = state && { ...state, history: new BacklogHistory(state.factory.ledger, state.repository, folder.path) };
  await known?.history.refresh();
  const pasts = (await known?.history.pasts(backlog.issues)) ?? new Map();
  const planned = planBacklog(backlog, { pasts, marks: known?.history.marks ?? {} });
  const places = new Map(forecast(planned).map((issue, place) => [issue, place]));
  const explained = planned.map((each) => {
    const place = places.get(each.issue);
    return place === undefined ? each : { ...each, why: place < most ? undefined : "it is past --max-iterations" };
  });
  const order = [...places.keys()].slice(0, most).map(({ id }) => id);
  return { stop: "dry_run", order, issues: await outcomesOf(explained, known) };
}
