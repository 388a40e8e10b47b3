import type { Entry, Hold, Limits, Standing } from "./engine.js";

/** An interrupted run rests this long, so that a fault that lasts does not use up its recoveries at once. */
const REST_MS = 2000;

export const dueAt = ({ status, wake_at, updated_at }: Entry) =>
  status === "interrupted" ? updated_at + REST_MS : (wake_at ?? 0);

/** Which of the runs in line may start beside those that are busy, and why each other one may not. */
export function arrange(line: Entry[], busy: Pick<Entry, "repository">[], limits: Limits, now: number): Standing[] {
  const counts = new Map<string, number>();
  let total = 0;
  const count = ({ repository }: Pick<Entry, "repository">) => {
    counts.set(repository, (counts.get(repository) ?? 0) + 1);
    total++;
  };
  const holdOn = (run: Entry): Hold | null => {
    if (limits.paused) return "paused";
    if (limits.possible?.(run) === false) return "runner";
    if (run.head === null && run.status === "queued" && total >= limits.reviewRoom) return "review";
    if (total >= limits.total) return "total";
    return (counts.get(run.repository) ?? 0) >= limits.perRepository ? "repository" : null;
  };
  busy.forEach(count);
  return line.map((run) => {
    if (dueAt(run) > now) return { run: run.id, hold: "time", until: dueAt(run) };
    const hold = holdOn(run);
    if (!hold) count(run);
    return { run: run.id, hold, ...(hold === "runner" && { needs: run.needs }) };
  });
}
