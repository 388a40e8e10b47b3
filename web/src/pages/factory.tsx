import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { GitMerge, Hourglass, Rocket } from "lucide-react";
import { useApi } from "../api.js";
import { dateOf, groupBy, nameOf } from "../format.js";
import { Do } from "../ui/ask.js";
import { Options } from "../ui/forms.js";
import { RunRows, Status, When } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";
import { Code } from "../ui/text.js";
import { WorkList } from "./works.js";

export const QueuePage = () => (
  <Loaded query={useApi("queue", {})}>
    {({ paused, runs, inAll }) => {
      const [running, waiting] = [runs.filter(({ why }) => why === null), runs.filter(({ why }) => why !== null)];
      return (
        <Page
          title="Queue"
          lead="What is running, and why each other run waits."
          actions={
            <Do
              route="pause"
              input={{ paused: !paused }}
              label={paused ? "Let it go on" : "Pause the queue"}
              className={paused ? "primary" : ""}
            />
          }
        >
          {paused && (
            <p className="notice attention">
              {paused.actor} paused the queue <When time={paused.time} />. Runs under way go on, and no other starts.
            </p>
          )}
          {runs.length === 0 && (
            <Empty icon={Hourglass} title="The queue is empty">
              New work starts at once.
            </Empty>
          )}
          {running.length > 0 && (
            <Section title="Running">
              <RunRows lines={running} />
            </Section>
          )}
          {waiting.length > 0 && (
            <Section title="In line" aside={inAll > runs.length && `and ${inAll - runs.length} more`}>
              <RunRows
                lines={waiting}
                whole
                detail={({ why, until }) => (until ? `Until ${dateOf(until)}. ${why}` : why)}
              />
            </Section>
          )}
        </Page>
      );
    }}
  </Loaded>
);

export function WorkflowsPage() {
  const { repository, name } = useSearch({ from: "/workflows" });
  const navigate = useNavigate();
  const repositories = useApi("repositories", {}).data?.repositories ?? [];
  const query = useApi("workflows", { repository }, { steady: true });
  const chooser = (
    <select
      aria-label="Repository"
      value={repository ?? ""}
      onChange={({ target }) => void navigate({ to: "/workflows", search: { repository: target.value || undefined } })}
    >
      <Options
        of={Object.fromEntries([
          ["", "Starters only"],
          ...repositories.map((each) => [each.id, `With ${each.name}'s own`]),
        ])}
      />
    </select>
  );
  return (
    <Page
      title="Workflows"
      lead="How work is done. Each is a TypeScript function; add your own in .jidoka/workflows."
      actions={chooser}
    >
      <Loaded query={query}>
        {({ workflows }) => (
          <div className="rows">
            {workflows.map((each) => (
              <details key={each.name} open={each.name === name} className="folded">
                <summary className="row" data-step>
                  <span className="grow">
                    <strong className="clip">{each.name}</strong>
                    <span className="quiet">{each.about}</span>
                  </span>
                  {each.own && <span className="tag">yours</span>}
                </summary>
                <Code text={each.source} label={`The source of ${each.name}`} />
              </details>
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

export const MergesPage = () => (
  <Page title="Merge queue" lead="A change lands only after it has passed on top of its target branch.">
    <Loaded query={useApi("merges", {})}>
      {({ entries }) => (
        <>
          {entries.length === 0 && (
            <Empty icon={GitMerge} title="Nothing has joined it">
              Add accepted changes with <code>jidoka land RUN --into main</code>.
            </Empty>
          )}
          {[...groupBy(entries, ({ repository, target }) => `${repository} ${target}`)].map(([key, queue]) => (
            <Section
              key={key}
              title={`${queue[0]?.repositoryName} → ${queue[0]?.target}`}
              aside="in the order of joining"
            >
              <ol className="rows">
                {queue.map(({ run, title, state, reason, trial, commit, actor, updatedAt }) => (
                  <li key={run}>
                    <Link
                      className="row"
                      data-step
                      to="/runs/$run"
                      params={{ run: state === "landed" ? run : (trial ?? run) }}
                    >
                      <Status status={state} />
                      <span className="grow">
                        <strong className="clip">{title}</strong>
                        <span className="quiet clip">{commit ? `as ${commit.slice(0, 10)}` : reason}</span>
                      </span>
                      <span className="end">
                        {nameOf(actor)}
                        <span className="quiet">
                          <When time={updatedAt} />
                        </span>
                      </span>
                    </Link>
                  </li>
                ))}
              </ol>
            </Section>
          ))}
        </>
      )}
    </Loaded>
  </Page>
);

export const ResultsPage = () => (
  <Page title="Results" lead="What was deployed, and every accepted work.">
    <Section title="Deployments">
      <Loaded query={useApi("deployments", {})}>
        {({ deployments }) =>
          deployments.length === 0 ? (
            <Empty icon={Rocket} title="Nothing has been deployed">
              Set <code>deploy</code> in a repository's config, and use the ship workflow.
            </Empty>
          ) : (
            <ul className="rows">
              {deployments.map(({ id, run, title, environment, revision, status, evidence, startedAt }) => (
                <li key={id}>
                  <Link className="row" data-step to="/runs/$run" params={{ run }}>
                    <Status status={status} />
                    <span className="grow">
                      <strong className="clip">{title}</strong>
                      <span className="quiet clip">
                        {revision.slice(0, 10)} · {evidence}
                      </span>
                    </span>
                    <span className="end">
                      {environment}
                      <span className="quiet">
                        <When time={startedAt} />
                      </span>
                    </span>
                  </Link>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
    <Section title="Accepted">
      <WorkList filter={{ status: "accepted" }} none="An accepted change is a branch with a receipt." />
    </Section>
  </Page>
);
