import { Link } from "@tanstack/react-router";
import { Rocket } from "lucide-react";
import { useApi } from "../api.js";
import { Status, When } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";
import { WorkList } from "./works.js";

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
