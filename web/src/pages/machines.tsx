import { Cpu } from "lucide-react";
import { useAction, useApi, useIsOwner } from "../api.js";
import { count, dateOf, percent } from "../format.js";
import { Do } from "../ui/ask.js";
import { Field, Form, Options } from "../ui/forms.js";
import { Meter, Money, RunRows, Status, When } from "../ui/marks.js";
import { Empty, Facts, Loaded, Page, Section } from "../ui/page.js";
import { chooseTheme, chosenTheme, THEMES } from "../theme.js";

export const ProvidersPage = () => (
  <Loaded query={useApi("providers", {})}>
    {({ providers }) => (
      <Page
        title="Providers"
        lead="Each is an agent CLI with one account. Quota is shown as the CLI last reported it."
        actions={
          providers.some(({ pauses }) => pauses.length > 0) && (
            <Do route="liftPauses" input={{}} label="Try paused providers now" />
          )
        }
      >
        {providers.length === 0 && (
          <Empty icon={Cpu} title="No provider was called this week">
            See which are installed and logged in with <code>jidoka doctor</code>.
          </Empty>
        )}
        <div className="tiles">
          {providers.map(({ name, cost, pauses, windows }) => (
            <section key={name} className="card">
              <div className="spread">
                <h2>{name}</h2>
                <Status status={pauses.length > 0 ? "waiting" : "healthy"}>
                  {pauses.length > 0 ? "Paused" : "Not paused"}
                </Status>
              </div>
              <p className="quiet">
                Last 7 days: {count(cost.agentCalls, "call")}
                {cost.agentCalls > 0 && (
                  <>
                    , <Money cost={cost} />
                  </>
                )}
              </p>
              {pauses.map(({ cause, message, until }, at) => (
                <p key={at} className="notice attention text">
                  {message} {cause !== "login" && `Until ${dateOf(until)}.`}
                </p>
              ))}
              {windows.map(({ name, used, resetsAt }, at) => (
                <div key={at} className="window">
                  <div className="spread">
                    <span>{name.replaceAll("_", " ")}</span>
                    <span className="quiet">
                      {percent(used)} used
                      {resetsAt && (
                        <>
                          , resets <When time={resetsAt} />
                        </>
                      )}
                    </span>
                  </div>
                  <Meter share={used} label={name} tone={used > 0.8 ? "attention" : "busy"} />
                </div>
              ))}
              {windows.length === 0 && <p className="quiet">It has reported no quota window.</p>}
            </section>
          ))}
        </div>
      </Page>
    )}
  </Loaded>
);

export const RunnersPage = () => (
  <Page title="Runners" lead="This server, and every other process that is executing a run now.">
    <Loaded query={useApi("runners", {})}>
      {({ runners }) =>
        runners.map(({ name, server, runs }) => (
          <Section key={name} title={server ? "This server" : "Another process"} aside={name}>
            {runs.length > 0 ? (
              <RunRows lines={runs} />
            ) : (
              <p className="notice">Idle, and ready for the next run in the queue.</p>
            )}
          </Section>
        ))
      }
    </Loaded>
  </Page>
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
                      save.mutate({ parallel: Number(value("parallel")), perRepository: Number(value("each")) })
                    }
                  >
                    <div className="halves">
                      <Field label="Runs at once">
                        <input name="parallel" type="number" min={1} max={256} required defaultValue={parallel} />
                      </Field>
                      <Field label="In one repository">
                        <input name="each" type="number" min={1} max={256} required defaultValue={perRepository} />
                      </Field>
                    </div>
                  </Form>
                ) : (
                  <Facts
                    facts={[
                      ["Runs at once", parallel],
                      ["In one repository", perRepository],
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
