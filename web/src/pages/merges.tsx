import { Link } from "@tanstack/react-router";
import { GitMerge } from "lucide-react";
import { useApi } from "../api.js";
import { groupBy, nameOf } from "../format.js";
import { Status, When } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";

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
