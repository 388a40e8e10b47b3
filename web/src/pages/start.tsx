import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { type Reply, useAction, useApi } from "../api.js";
import { useOpenRun } from "../run/controls.js";
import { Field, Form, Options } from "../ui/forms.js";
import { Loaded } from "../ui/page.js";

type Repositories = Reply<"projects">["projects"][number]["repositories"];

function Order({ repositories, close }: { repositories: Repositories; close(): void }) {
  const usual = repositories.find(({ id }) => id === localStorage.getItem("repository")) ?? repositories[0];
  const [repository, setRepository] = useState(usual?.id ?? "");
  const [workflow, setWorkflow] = useState("change");
  const workflows = useApi("workflows", { repository }, { steady: true }).data?.workflows ?? [];
  const open = useOpenRun();
  const start = useAction("start", (started) => {
    localStorage.setItem("repository", repository);
    close();
    return open(started);
  });
  const isTwin = (name: string) => repositories.filter((each) => each.name === name).length > 1;
  return (
    <Form
      action={start}
      submit="Start"
      onSubmit={(value) =>
        start.mutate({ repository, workflow, task: value("task"), base: value("base").trim() || undefined })
      }
    >
      <Field label="What do you want?">
        <textarea
          name="task"
          required
          rows={5}
          autoFocus
          placeholder="Refuse expired coupons at checkout, with a clear error"
        />
      </Field>
      <div className="halves">
        <Field label="Repository">
          <select value={repository} onChange={({ target }) => setRepository(target.value)}>
            <Options
              of={Object.fromEntries(repositories.map(({ id, name, path }) => [id, isTwin(name) ? path : name]))}
            />
          </select>
        </Field>
        <Field label="Start from">
          <input name="base" placeholder="the current commit" />
        </Field>
      </div>
      <Field label="Workflow" hint={workflows.find(({ name }) => name === workflow)?.about}>
        <select value={workflow} onChange={({ target }) => setWorkflow(target.value)}>
          <Options
            of={Object.fromEntries([workflow, ...workflows.map(({ name }) => name)].sort().map((name) => [name, name]))}
          />
        </select>
      </Field>
    </Form>
  );
}

export function StartWork({ close, among }: { close(): void; among?: Repositories }) {
  return (
    <Loaded query={useApi("repositories", {})}>
      {(all) =>
        (among ?? all.repositories).length > 0 ? (
          <Order repositories={among ?? all.repositories} close={close} />
        ) : (
          <p>
            There is no repository to work in.{" "}
            <Link to="/import" onClick={close}>
              Import one
            </Link>{" "}
            first.
          </p>
        )
      }
    </Loaded>
  );
}
