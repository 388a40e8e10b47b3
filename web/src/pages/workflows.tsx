import { useNavigate, useSearch } from "@tanstack/react-router";
import { useApi } from "../api.js";
import { Options } from "../ui/forms.js";
import { Loaded, Page } from "../ui/page.js";
import { Code } from "../ui/text.js";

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
