import { Link } from "@tanstack/react-router";
import { Bot, Check, CircleDot, Pause, Terminal, User, X } from "lucide-react";
import type { Phase, Run } from "../api.js";
import { compact, duration } from "../format.js";
import { useNow } from "../live.js";
import { Meter, Money, toneOf } from "../ui/marks.js";
import { Empty } from "../ui/page.js";

const LANES = { person: User, agent: Bot, code: Terminal };
const MARKS = { good: Check, bad: X, attention: Pause } as Record<string, typeof Check>;

const Elapsed = ({ since }: { since: string }) => duration(useNow(500) - Date.parse(since));

export function Context({ calls }: Pick<Phase, "calls">) {
  const { contextTokens: used, contextWindow: window } = calls.findLast((call) => call.contextTokens !== null) ?? {};
  if (used == null) return <span className="quiet">context unknown</span>;
  if (!window) return <span className="quiet">{compact(used)} in context</span>;
  return (
    <span className="context">
      <Meter share={used / window} label="Context used" tone={used / window > 0.75 ? "attention" : "busy"} />
      <span className="quiet">
        {compact(used)} / {compact(window)}
      </span>
    </span>
  );
}

function PhaseCard({ run, phase }: { run: string; phase: Phase }) {
  const { key, name, lane, role, status, summary, startedAt, endedAt } = phase;
  const [Mark, Lane] = [MARKS[toneOf(status)] ?? CircleDot, LANES[lane]];
  return (
    <Link
      className={`phase ${toneOf(status)}`}
      data-step
      to="/runs/$run"
      params={{ run }}
      search={{ phase: key }}
      resetScroll={false}
    >
      <span className="phase-head">
        <Mark className="mark" size={14} strokeWidth={2.5} role="img" aria-label={status} />
        <strong className="clip">{name}</strong>
        <span className="quiet clip grow">
          <Lane className="lane-mark" size={12} role="img" aria-label={lane} /> {role}
        </span>
        <span className="quiet number">
          {status === "running" ? (
            <Elapsed since={startedAt} />
          ) : (
            endedAt && status !== "waiting" && duration(Date.parse(endedAt) - Date.parse(startedAt))
          )}
        </span>
      </span>
      {summary && <span className="phase-summary">{summary}</span>}
      {lane === "agent" && (
        <span className="phase-foot">
          <Context calls={phase.calls} />
          <Money cost={phase.cost} />
        </span>
      )}
    </Link>
  );
}

/** Time runs down the page, one row a phase, so a night's wait takes no more room than a second's. */
export function Timeline({ run }: { run: Run }) {
  if (run.phases.length === 0)
    return (
      <Empty icon={CircleDot} title="No phase has begun">
        {run.status === "queued" ? (
          <>
            It is in the <Link to="/queue">queue</Link>.
          </>
        ) : (
          run.reason
        )}
      </Empty>
    );
  const scopeOf = (phase?: Phase) => (phase?.key.includes("/") ? phase.key.split("/")[0] : undefined);
  return (
    <div className="timeline">
      <div className="lanes" aria-hidden>
        {Object.entries(LANES).map(([lane, Icon]) => (
          <span key={lane}>
            <Icon size={14} /> {lane}
          </span>
        ))}
      </div>
      <ol>
        {run.phases.map((phase, at) => (
          <li key={phase.key} className={`lane-${phase.lane}`}>
            {scopeOf(phase) && scopeOf(phase) !== scopeOf(run.phases[at - 1]) && (
              <span className="scope">
                <span>{scopeOf(phase)}</span>
              </span>
            )}
            <PhaseCard run={run.run} phase={phase} />
          </li>
        ))}
      </ol>
    </div>
  );
}
