import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { FolderGit2, Layers } from "lucide-react";
import { type Reply, useApi, useIsOwner } from "../api.js";
import { costFigure } from "../format.js";
import { Ask } from "../ui/ask.js";
import { Field, Opener } from "../ui/forms.js";
import { Money, Status } from "../ui/marks.js";
import { Empty, Figures, Loaded, Page, Section } from "../ui/page.js";
import { StartWork } from "./start.js";
import { WorkList } from "./works.js";

type Project = Reply<"projects">["projects"][number];

function EditProject({ project }: { project?: Project }) {
  const repositories = useApi("repositories", {}).data?.repositories ?? [];
  return (
    <Ask
      route="saveProject"
      label={project ? "Edit" : "New project"}
      title={project ? "Edit the project" : "New project"}
      submit="Save"
      input={(value) => ({ id: project?.id, name: value("name"), repositories: value.all("repository") })}
    >
      <Field label="Name">
        <input name="name" required maxLength={80} defaultValue={project?.name} />
      </Field>
      {repositories.map(({ id, name, path }) => (
        <label key={id} className="choice">
          <input
            type="checkbox"
            name="repository"
            value={id}
            defaultChecked={project?.repositories.some((each) => each.id === id)}
          />
          {name} <span className="quiet clip">{path}</span>
        </label>
      ))}
    </Ask>
  );
}

const ImportLink = () =>
  useIsOwner() && (
    <Link className="button" to="/import">
      Import repositories
    </Link>
  );

function Glance({ id }: { id: string }) {
  const { works = {}, cost } = useApi("project", { id }).data ?? {};
  return (
    <span className="buttons">
      {Object.entries(works).map(([status, many]) => (
        <Status key={status} status={status}>
          {many} {status}
        </Status>
      ))}
      {cost && <Money cost={cost} />}
    </span>
  );
}

export const ProjectsPage = () => (
  <Page
    title="Projects"
    lead="Named groups of repositories."
    actions={
      <>
        <EditProject />
        <ImportLink />
      </>
    }
  >
    <Loaded query={useApi("projects", {})}>
      {({ projects }) =>
        projects.length === 0 ? (
          <Empty icon={Layers} title="No project yet">
            A project gathers the work and the cost of repositories that belong together.
          </Empty>
        ) : (
          <div className="tiles">
            {projects.map(({ id, name, repositories }) => (
              <Link key={id} className="card" data-step to="/projects/$id" params={{ id }}>
                <h2>{name}</h2>
                <span className="buttons">
                  {repositories.map((each) => (
                    <span key={each.id} className="tag">
                      {each.name}
                    </span>
                  ))}
                </span>
                <Glance id={id} />
              </Link>
            ))}
          </div>
        )
      }
    </Loaded>
  </Page>
);

export function ProjectPage() {
  const { id } = useParams({ from: "/projects/$id" });
  const [navigate, isOwner] = [useNavigate(), useIsOwner()];
  return (
    <Loaded query={useApi("project", { id })}>
      {(project) => {
        const among = (...statuses: string[]) =>
          statuses.reduce((sum, status) => sum + (project.works[status] ?? 0), 0);
        return (
          <Page
            title={project.name}
            above={<Link to="/projects">Projects</Link>}
            actions={
              <>
                <Ask
                  route="removeProject"
                  label="Remove"
                  title="Remove this project?"
                  submit="Remove the project"
                  danger
                  input={() => ({ id })}
                  then={() => navigate({ to: "/projects" })}
                >
                  <p>Its repositories and their work stay as they are.</p>
                </Ask>
                <EditProject project={project} />
                {isOwner && (
                  <Opener label="Start work here" title="New work" className="primary">
                    {(close) => <StartWork close={close} among={project.repositories} />}
                  </Opener>
                )}
              </>
            }
          >
            <Figures
              figures={[
                ["Waiting or blocked", among("waiting", "blocked", "interrupted")],
                ["Running or queued", among("running", "queued")],
                ["Accepted", among("accepted"), `${among("rejected")} rejected`],
                costFigure(project.cost),
              ]}
            />
            {project.repositories.map((repository) => (
              <Section key={repository.id} title={repository.name} aside={<Money cost={repository.cost} />}>
                <WorkList
                  filter={{ repository: repository.id }}
                  none="Nobody has asked for anything in this repository."
                />
              </Section>
            ))}
          </Page>
        );
      }}
    </Loaded>
  );
}

export const RepositoriesPage = () => (
  <Page title="Repositories" lead="Those that you imported, and those where jidoka has run." actions={<ImportLink />}>
    <Loaded query={useApi("repositories", {})}>
      {({ repositories }) =>
        repositories.length === 0 ? (
          <Empty icon={FolderGit2} title="No repository yet">
            Import one from this machine's disk. Nothing is written in it.
          </Empty>
        ) : (
          <ul className="rows">
            {repositories.map(({ id, name, path, cost }) => (
              <li key={id}>
                <Link className="row" data-step to="/works" search={{ repository: id }}>
                  <span className="grow">
                    <strong className="clip">{name}</strong>
                    <span className="quiet clip">{path}</span>
                  </span>
                  <span className="end">
                    <Money cost={cost} />
                  </span>
                </Link>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  </Page>
);
