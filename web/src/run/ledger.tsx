import { Link } from "@tanstack/react-router";
import type { Run } from "../api.js";
import { capital, groupBy, nameOf } from "../format.js";
import { Status, When } from "../ui/marks.js";

type Entry = Run["ledger"][number] & { run?: string; title?: string };

/** The states that a sprint has been through, with how often, and the one that it is in. */
export function States({ ledger }: Pick<Run, "ledger">) {
  const moves = ledger.filter(({ kind }) => kind === "move");
  const visits = [moves[0]?.from ?? [], ...moves.map(({ to }) => to)].flat();
  return (
    moves.length > 0 && (
      <ol className="states" aria-label="States">
        {[...groupBy(visits, String)].map(([state, { length }]) => (
          <li key={state} aria-current={state === visits.at(-1) ? "step" : undefined}>
            {state} {length > 1 && `×${length}`}
          </li>
        ))}
      </ol>
    )
  );
}

export const Entries = ({ entries }: { entries: Entry[] }) => (
  <ol className="rows">
    {entries.map(({ id, kind, actor, from, to, reason, time, run, title }) => (
      <li key={id} className="row">
        <Status status={kind === "move" || to === "running" ? "" : to}>
          {kind === "move" ? "Moved" : to === "running" ? "Started" : capital(to)}
        </Status>
        <span className="grow">
          {run ? (
            <Link data-step className="title clip" to="/runs/$run" params={{ run }}>
              {title}
            </Link>
          ) : (
            kind !== "decision" && (
              <strong className="clip">
                {from ?? "new"} → {to}
              </strong>
            )
          )}
          {reason && <span className={`quiet ${run ? "clip" : "text"}`}>{reason}</span>}
        </span>
        <span className="end">
          <span>{nameOf(actor)}</span>
          <span className="quiet">
            <When time={time} />
          </span>
        </span>
      </li>
    ))}
  </ol>
);
