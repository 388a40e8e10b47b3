import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Cost, RunLine } from "../api.js";
import { capital, dateOf, money, percent, relative } from "../format.js";
import { useNow } from "../live.js";

const TONES = {
  good: ["accepted", "succeeded", "passed", "pass", "done", "healthy", "approval", "landed"],
  bad: ["rejected", "failed", "fail", "rejection", "held"],
  attention: ["blocked", "waiting", "interrupted", "waiver", "in_review"],
  busy: ["running", "in_progress", "checking"],
};

export const toneOf = (status: string) => Object.entries(TONES).find(([, all]) => all.includes(status))?.[0] ?? "plain";

export const Status = ({ status, children }: { status: string; children?: ReactNode }) => (
  <span className={`status ${toneOf(status)}`}>{children ?? capital(status)}</span>
);

export const When = ({ time }: { time: string | number }) => (
  <time dateTime={new Date(time).toISOString()} title={dateOf(time)}>
    {relative(time, Math.max(useNow(30_000), Date.now()))}
  </time>
);

export const Money = ({ cost }: { cost: Cost }) => (
  <span className={cost.usd === null ? "quiet" : "number"}>{money(cost)}</span>
);

export const Meter = ({ share, label, tone = "busy" }: { share: number; label: string; tone?: string }) => (
  <span className={`meter ${tone}`} role="img" aria-label={`${label}: ${percent(share)}`}>
    <span style={{ width: percent(Math.min(1, share)) }} />
  </span>
);

interface RowsProps<L> {
  lines: L[];
  /** In place of the run's reason. */
  detail?: (line: L) => ReactNode;
  /** The detail wraps, and is never cut short. */
  whole?: boolean;
  to?: "run" | "work";
}

export const RunRows = <L extends RunLine>({ lines, detail, whole, to = "run" }: RowsProps<L>) => (
  <ul className="rows">
    {lines.map((line) => (
      <li key={line.run}>
        <Link
          className="row"
          data-step
          {...(to === "run"
            ? { to: "/runs/$run", params: { run: line.run } }
            : { to: "/works/$work", params: { work: line.work } })}
        >
          <Status status={line.status} />
          <span className="grow">
            <strong className="clip">{line.title}</strong>
            <span className={whole ? "quiet" : "quiet clip"}>
              {line.repositoryName} · {detail?.(line) || line.branch || line.reason || line.workflow}
            </span>
          </span>
          <span className="end">
            <Money cost={line.cost} />
            <span className="quiet">
              <When time={line.updatedAt} />
            </span>
          </span>
        </Link>
      </li>
    ))}
  </ul>
);
