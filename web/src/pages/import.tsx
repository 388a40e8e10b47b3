import { useNavigate } from "@tanstack/react-router";
import { FolderSearch } from "lucide-react";
import { useState } from "react";
import { type Reply, useAction, useApi } from "../api.js";
import { count } from "../format.js";
import { Field, Form } from "../ui/forms.js";
import { Empty, Loaded, Page } from "../ui/page.js";

type Candidate = Reply<"discover">["candidates"][number];

const STEPS = ["Find", "Choose", "Confirm"];

const Described = ({
  candidate: { name, path, remote, branch, manifests, about, imported },
}: {
  candidate: Candidate;
}) => (
  <span className="grow">
    <span className="buttons">
      <strong>{name}</strong>
      {[branch ?? [], ...manifests].flat().map((each) => (
        <span key={each} className="tag">
          {each}
        </span>
      ))}
      {imported && <span className="quiet">already in</span>}
    </span>
    {about && <span className="clip">{about}</span>}
    <span className="quiet clip">{remote ? `${path} · ${remote}` : path}</span>
  </span>
);

function Choose({
  folder,
  chosen,
  setChosen,
}: {
  folder: string;
  chosen: Candidate[];
  setChosen(next: Candidate[]): void;
}) {
  return (
    <Loaded query={useApi("discover", { folder })}>
      {({ candidates, cut, folder: searched }) => (
        <>
          {cut && <p className="notice">The search stopped at its limit. Name a deeper folder to see the rest.</p>}
          {candidates.length === 0 && (
            <Empty icon={FolderSearch} title="No repository found">
              There is none within four levels of {searched}.
            </Empty>
          )}
          <ul className="rows" hidden={candidates.length === 0}>
            {candidates.map((each) => {
              const others = chosen.filter(({ path }) => path !== each.path);
              return (
                <li key={each.path}>
                  <label className={`row pick ${each.imported ? "dimmed" : ""}`}>
                    <input
                      type="checkbox"
                      disabled={each.imported}
                      checked={each.imported || others.length < chosen.length}
                      onChange={({ target }) => setChosen(target.checked ? [...others, each] : others)}
                    />
                    <Described candidate={each} />
                  </label>
                </li>
              );
            })}
          </ul>
        </>
      )}
    </Loaded>
  );
}

function Confirm({ chosen }: { chosen: Candidate[] }) {
  const navigate = useNavigate();
  const projects = useApi("projects", {}).data?.projects ?? [];
  const action = useAction("import", ({ project }) =>
    navigate(project ? { to: "/projects/$id", params: { id: project } } : { to: "/repositories" }),
  );
  return (
    <Form
      action={action}
      submit={`Import ${count(chosen.length, "repository", "repositories")}`}
      onSubmit={(value) =>
        action.mutate({ paths: chosen.map(({ path }) => path), project: value("project").trim() || undefined })
      }
    >
      <ul className="rows">
        {chosen.map((each) => (
          <li key={each.path} className="row">
            <Described candidate={each} />
          </li>
        ))}
      </ul>
      <Field label="Project" hint="A new name or an existing one. Leave it empty for no project.">
        <input name="project" list="projects" maxLength={80} autoFocus />
      </Field>
      <datalist id="projects">
        {projects.map(({ id, name }) => (
          <option key={id} value={name} />
        ))}
      </datalist>
    </Form>
  );
}

export function ImportPage() {
  const [step, setStep] = useState(0);
  const [folder, setFolder] = useState("~");
  const [chosen, setChosen] = useState<Candidate[]>([]);
  const search = (typed: string) => {
    setFolder(typed.trim() || "~");
    setStep(1);
  };
  return (
    <Page
      title="Import repositories"
      lead="It reads each one's remote, branch, manifest names and README, and no other file. Nothing is created until the last step."
    >
      <ol className="states" aria-label="Steps">
        {STEPS.map((name, at) => (
          <li key={name} aria-current={at === step ? "step" : undefined}>
            {at + 1}. {name}
          </li>
        ))}
      </ol>
      {step === 0 && (
        <div className="card">
          <Form
            action={{ isPending: false, error: null }}
            submit="Find repositories"
            onSubmit={(value) => search(value("folder"))}
          >
            <Field label="Folder" hint="On the machine where jidoka runs. ~ is your home.">
              <input name="folder" defaultValue={folder} autoCapitalize="none" spellCheck={false} />
            </Field>
          </Form>
        </div>
      )}
      {step === 1 && <Choose {...{ folder, chosen, setChosen }} />}
      {step === 2 && <Confirm chosen={chosen} />}
      {step > 0 && (
        <div className="spread">
          <button onClick={() => setStep(step - 1)}>Back</button>
          {step === 1 && (
            <button className="primary" disabled={chosen.length === 0} onClick={() => setStep(2)}>
              Continue{chosen.length > 0 && ` with ${chosen.length}`}
            </button>
          )}
        </div>
      )}
    </Page>
  );
}
