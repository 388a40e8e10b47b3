import { useAction, useApi, useIsOwner } from "../api.js";
import { Field, Form, Options } from "../ui/forms.js";
import { Facts, Loaded, Page, Section } from "../ui/page.js";
import { chooseTheme, chosenTheme, THEMES } from "../theme.js";

const limitIn = (typed: string) => (typed ? Number(typed) : null);

const Limit = ({ label, name, value }: { label: string; name: string; value: number | null }) => (
  <Field label={label}>
    <input
      name={name}
      type="number"
      min={1}
      max={256}
      placeholder={value ? "" : "No limit"}
      defaultValue={value ?? ""}
    />
  </Field>
);

export function SettingsPage() {
  const save = useAction("saveSettings");
  const isOwner = useIsOwner();
  return (
    <Page title="Settings" lead="Checks, roles and gates belong to each repository's .jidoka/config.yaml.">
      <Loaded query={useApi("settings", {})}>
        {({ parallel, perRepository, version, home, file }) => (
          <>
            <Section title="Queue" aside={save.isSuccess && <span role="status">Saved, and in force</span>}>
              <div className="card">
                {isOwner ? (
                  <Form
                    action={save}
                    submit="Save"
                    onSubmit={(value) =>
                      save.mutate({ parallel: limitIn(value("parallel")), perRepository: limitIn(value("each")) })
                    }
                  >
                    <div className="halves">
                      <Limit label="Runs at once" name="parallel" value={parallel} />
                      <Limit label="In one repository" name="each" value={perRepository} />
                    </div>
                  </Form>
                ) : (
                  <Facts
                    facts={[
                      ["Runs at once", parallel ?? "No limit"],
                      ["In one repository", perRepository ?? "No limit"],
                    ]}
                  />
                )}
              </div>
            </Section>
            <Section title="This browser">
              <div className="card">
                <Field label="Theme">
                  <select defaultValue={chosenTheme()} onChange={({ target }) => chooseTheme(target.value)}>
                    <Options of={THEMES} />
                  </select>
                </Field>
                <Facts
                  facts={[
                    [
                      "Move down and up",
                      <>
                        <kbd>j</kbd> <kbd>k</kbd>
                      </>,
                    ],
                    [
                      "Approve, reject, waive",
                      <>
                        <kbd>a</kbd> <kbd>r</kbd> <kbd>w</kbd>
                      </>,
                    ],
                    ["New work", <kbd>n</kbd>],
                  ]}
                />
              </div>
            </Section>
            <Section title="This server">
              <div className="card">
                <Facts
                  facts={[
                    ["Version", version],
                    ["State", <code>{home}</code>],
                    ["Config", <code>{file}</code>],
                    ["API", <a href="/api/openapi.json">OpenAPI document</a>],
                  ]}
                />
              </div>
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
