import { Link, useParams, useSearch } from "@tanstack/react-router";
import { type Run, useApi } from "../api.js";
import { capital, compact, dateOf } from "../format.js";
import { Cancel, Decision, isMoving, isUnfinished, kindOf, Note, Retry, Revise } from "../run/controls.js";
import { DiffTab } from "../run/diff.js";
import { Findings } from "../run/findings.js";
import { Entries, States } from "../run/ledger.js";
import { PhaseSheet } from "../run/phase.js";
import { ReceiptTab } from "../run/receipt.js";
import { Timeline } from "../run/timeline.js";
import { Money, Status, toneOf, When } from "../ui/marks.js";
import { Loaded, Page } from "../ui/page.js";
import { Prose } from "../ui/text.js";

const TABS = ["timeline", "diff", "receipt", "ledger"];

/** Where the run stands, and what a person can do about it. */
function Standing({ run }: { run: Run }) {
  if (isMoving(run)) return null;
  if (run.decided)
    return (
      <p className="notice">
        It has its answer, and goes on when the <Link to="/queue">queue</Link> reaches it.
      </p>
    );
  if (run.waitsUntil)
    return (
      <p className="notice text">
        {run.reason} It tries again on {dateOf(run.waitsUntil)}.
      </p>
    );
  if (isUnfinished(run))
    return (
      <section className="card need" data-step tabIndex={-1} aria-label="What it needs">
        <Status status="waiting">{kindOf(run)}</Status>
        <Decision need={run} />
      </section>
    );
  return (
    <section className={`card outcome ${toneOf(run.status)}`} aria-label="Outcome">
      <div className="spread">
        <p className="text">{run.reason}</p>
        {run.branch && <code className="tag">{run.branch}</code>}
      </div>
      {run.shown && <Prose text={run.shown} label="What it found" />}
      <Findings findings={run.findings} run={run.status === "rejected" ? run.run : undefined} />
    </section>
  );
}

function Shown({ run }: { run: Run }) {
  const { tab = "timeline", phase, file, from, to } = useSearch({ from: "/runs/$run" });
  const opened = run.phases.find(({ key }) => key === phase);
  return (
    <Page
      title={run.title}
      above={
        <>
          <Link to="/works" search={{ repository: run.repository }}>
            {run.repositoryName}
          </Link>{" "}
          /{" "}
          <Link to="/works/$work" params={{ work: run.work }}>
            Work
          </Link>{" "}
          / <span>Run {run.run}</span>
        </>
      }
      lead={
        <>
          <span role="status" aria-label="Run status">
            <Status status={run.status} />
          </span>
          {run.runner && (
            <span>
              on <Link to="/runners">{run.runner}</Link>
            </span>
          )}
          <span>{run.workflow}</span>
          <Money cost={run.cost} />
          {run.cost.tokens !== null && <span>{compact(run.cost.tokens)} tokens</span>}
          <span>
            started <When time={run.createdAt} />
          </span>
        </>
      }
      actions={
        <>
          {isUnfinished(run) && <Note run={run.run} />}
          {!isMoving(run) && <Revise run={run.run} />}
          {isUnfinished(run) ? <Cancel run={run.run} /> : <Retry run={run.run} />}
        </>
      }
    >
      <Standing run={run} />
      <States ledger={run.ledger} />
      <nav className="tabs" aria-label="Parts of the run">
        {TABS.map((name) => (
          <Link
            key={name}
            to="."
            search={name === "timeline" ? {} : { tab: name }}
            resetScroll={false}
            activeOptions={{ exact: true }}
            className={name === tab ? "current" : ""}
          >
            {capital(name)}
          </Link>
        ))}
      </nav>
      {tab === "diff" ? (
        <DiffTab {...{ run, from, to }} />
      ) : tab === "receipt" ? (
        <ReceiptTab run={run} />
      ) : tab === "ledger" ? (
        <Entries entries={run.ledger} />
      ) : (
        <Timeline run={run} />
      )}
      {opened && <PhaseSheet run={run.run} phase={opened} file={file} />}
    </Page>
  );
}

export function RunPage() {
  const { run } = useParams({ from: "/runs/$run" });
  return <Loaded query={useApi("run", { run })}>{(data) => <Shown key={data.run} run={data} />}</Loaded>;
}
