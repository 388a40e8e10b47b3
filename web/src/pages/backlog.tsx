import { Link } from "@tanstack/react-router";
import { Network } from "lucide-react";
import { type Reply, useApi } from "../api.js";
import { Status } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";

type Issue = Reply<"backlogs">["backlogs"][number]["issues"][number];

const [WIDTH, HEIGHT, ACROSS, DOWN] = [216, 84, 268, 100];

/** Each issue stands one column to the right of its last blocker. What is in a cycle shares one last column. */
function layOut(issues: Issue[]) {
  const known = new Set(issues.map(({ number }) => number));
  const places = new Map<number, { x: number; y: number }>();
  for (let [left, column] = [issues, 0]; left.length > 0; column++) {
    const free = left.filter(({ blockers }) => blockers.every((each) => places.has(each) || !known.has(each)));
    for (const [row, { number }] of (free.length > 0 ? free : left).entries())
      places.set(number, { x: column * ACROSS, y: row * DOWN });
    left = left.filter(({ number }) => !places.has(number));
  }
  return places;
}

function Graph({ issues }: { issues: Issue[] }) {
  const places = layOut(issues);
  const all = [...places.values()];
  const size = {
    width: Math.max(0, ...all.map(({ x }) => x + WIDTH)),
    height: Math.max(0, ...all.map(({ y }) => y + HEIGHT)),
  };
  const idOf = new Map(issues.map(({ number, id }) => [number, id]));
  const edges = issues.flatMap(({ number, blockers }) =>
    blockers.map((blocker) => {
      const [from, to] = [places.get(blocker), places.get(number)];
      if (!from || !to) return "";
      const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 2, to.y + HEIGHT / 2];
      return `M${x1} ${y1}C${x1 + 30} ${y1} ${x2 - 30} ${y2} ${x2} ${y2}m-5 -4l5 4l-5 4`;
    }),
  );
  return (
    <div className="graph" tabIndex={0} role="group" aria-label="Issues, with blockers to the left">
      <div style={size}>
        <svg {...size} aria-hidden>
          <path d={edges.join("")} />
        </svg>
        {issues.map(({ id, number, title, status, run, blockers }) => (
          <div
            key={id}
            className="node"
            style={{ left: places.get(number)?.x, top: places.get(number)?.y, width: WIDTH, height: HEIGHT }}
          >
            <span className="spread">
              <span className="quiet">{id}</span>
              <Status status={status} />
            </span>
            <span className="phase-summary">
              {run ? (
                <Link className="title" data-step to="/runs/$run" params={{ run }}>
                  {title}
                </Link>
              ) : (
                title
              )}
            </span>
            {blockers.length > 0 && (
              <span className="unseen">After {blockers.map((each) => idOf.get(each) ?? each).join(", ")}</span>
            )}
          </div>
        ))}
      </div>
    </div>
  );
}

export const BacklogPage = () => (
  <Page title="Backlog" lead="Issue files as they are now. Each waits for those that point to it.">
    <Loaded query={useApi("backlogs", {})}>
      {({ backlogs }) => (
        <>
          {backlogs.length === 0 && (
            <Empty icon={Network} title="No backlog yet">
              Work through a folder of issue files with <code>jidoka backlog DIR</code>.
            </Empty>
          )}
          {backlogs.map(({ folder, repositoryName, issues, problems }) => (
            <Section key={folder} title={repositoryName} aside={folder}>
              {problems.length > 0 && <p className="notice bad text">{problems.join("\n")}</p>}
              {issues.length > 0 && <Graph issues={issues} />}
            </Section>
          ))}
        </>
      )}
    </Loaded>
  </Page>
);
