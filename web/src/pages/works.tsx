import { Link, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { Activity, ListChecks } from "lucide-react";
import { type Asked, type Reply, useApi, usePages } from "../api.js";
import { capital, count } from "../format.js";
import { Cancel, isMoving, isUnfinished, Retry } from "../run/controls.js";
import { Entries } from "../run/ledger.js";
import { Options } from "../ui/forms.js";
import { Money, RunRows, Status } from "../ui/marks.js";
import { Empty, Loaded, More, Page, Section } from "../ui/page.js";
import { Prose } from "../ui/text.js";

const STATUSES = [
  "running",
  "queued",
  "waiting",
  "blocked",
  "interrupted",
  "accepted",
  "rejected",
  "cancelled",
] as const;

export function WorkList({ filter, none }: { filter: Asked<"works">; none: string }) {
  const query = usePages("works", filter, ({ works }) => works.map(({ seq }) => seq));
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const works = pages.flatMap((page) => page.works);
        if (works.length === 0)
          return (
            <Empty icon={ListChecks} title="No work here">
              {none}
            </Empty>
          );
        return (
          <>
            <RunRows
              lines={works}
              to="work"
              detail={({ workflow, runs, branch, reason }) =>
                [workflow, runs > 1 && count(runs, "run"), branch ?? reason].filter(Boolean).join(" · ")
              }
            />
            <More query={query} />
          </>
        );
      }}
    </Loaded>
  );
}

export function WorksPage() {
  const asked = useSearch({ from: "/works" });
  const navigate = useNavigate();
  const repositories = useApi("repositories", {}).data?.repositories ?? [];
  const control = (key: keyof typeof asked) => ({
    onChange: ({ target }: { target: { value: string } }) =>
      void navigate({ to: "/works", search: { ...asked, [key]: target.value || undefined }, replace: true }),
  });
  const filter = {
    repository: asked.repository,
    search: asked.search?.trim() || undefined,
    status: STATUSES.find((each) => each === asked.status),
  };
  return (
    <Page title="Work" lead="Everything that somebody has asked for, by its latest run.">
      <div className="buttons">
        <input
          type="search"
          className="grow"
          aria-label="Search by title"
          placeholder="Search by title"
          defaultValue={asked.search}
          {...control("search")}
        />
        <select aria-label="Repository" value={asked.repository ?? ""} {...control("repository")}>
          <Options
            of={Object.fromEntries([["", "Every repository"], ...repositories.map(({ id, name }) => [id, name])])}
          />
        </select>
        <select aria-label="Status" value={asked.status ?? ""} {...control("status")}>
          <Options
            of={Object.fromEntries([["", "Any status"], ...STATUSES.map((status) => [status, capital(status)])])}
          />
        </select>
      </div>
      <WorkList
        filter={filter}
        none={
          Object.values(filter).some(Boolean)
            ? "Nothing matches. Try a wider search."
            : "Start some with New work, or with jidoka run in a terminal."
        }
      />
    </Page>
  );
}

function Work({ work, latest }: { work: Reply<"work">; latest: Reply<"work">["runs"][number] }) {
  const { repository, repositoryName, workflow, run, status } = latest;
  const about = useApi("workflows", { repository }).data?.workflows.find(({ name }) => name === workflow)?.about;
  return (
    <Page
      title={work.title}
      above={
        <>
          <Link to="/works" search={{ repository }}>
            {repositoryName}
          </Link>{" "}
          / <span>Work {work.id}</span>
        </>
      }
      lead={
        <>
          <Status status={status} />
          <Money cost={work.cost} />
        </>
      }
      actions={
        <>
          {!isMoving(latest) && <Retry run={run} />}
          {isUnfinished(latest) && <Cancel run={run} />}
        </>
      }
    >
      <Section title="What is wanted" aside={`source: ${work.source}`}>
        <Prose text={work.task} label="The task" />
      </Section>
      <Section title="Workflow">
        <div className="card">
          <p>
            <Link className="title" to="/workflows" search={{ repository, name: workflow }}>
              {workflow}
            </Link>
          </p>
          {about && <p className="quiet">{about}</p>}
        </div>
      </Section>
      <Section title="Runs" aside="newest first">
        <RunRows
          lines={work.runs}
          detail={(line) => `run ${line.run} · ${line.branch ?? (line.reason || line.workflow)}`}
        />
      </Section>
    </Page>
  );
}

export function WorkPage() {
  const query = useApi("work", useParams({ from: "/works/$work" }));
  return <Loaded query={query}>{(work) => work.runs[0] && <Work work={work} latest={work.runs[0]} />}</Loaded>;
}

export function ActivityPage() {
  const query = usePages("activity", {}, ({ entries }) => entries.map(({ id }) => id));
  return (
    <Page title="Activity" lead="Every transition and decision, with who made it.">
      <Loaded query={query}>
        {({ pages }) =>
          pages[0]?.entries.length ? (
            <Entries entries={pages.flatMap(({ entries }) => entries)} />
          ) : (
            <Empty icon={Activity} title="Nothing has happened yet">
              Runs started here or in a terminal appear as they move.
            </Empty>
          )
        }
      </Loaded>
      <More query={query} />
    </Page>
  );
}
