import { Cpu, Server } from "lucide-react";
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
  <Page title="Runners" lead="Whatever takes runs from the queue, and every other process that is executing one now.">
    <Loaded query={useApi("runners", {})}>
      {({ runners }) => (
        <>
          {!runners.some(({ server, runner }) => server || runner) && (
            <Empty icon={Server} title="No runner is at work">
              Queued runs wait until a machine starts <code>jidoka runner</code>.
            </Empty>
          )}
          {runners.map(({ name, server, runner, runs }, at) => (
            <Section
              key={at}
              title={runner ? name : server ? "This server" : "Another process"}
              aside={runner ? runner.draining && <Status status="waiting">Draining</Status> : name}
            >
              <div className="stack">
                {runner && (
                  <div className="card">
                    <Facts
                      facts={[
                        ["Runs under way", `${runs.length} of ${runner.capacity}`],
                        ["Offers", runner.offers.join(", ")],
                        ["Version", runner.version],
                        ["Last heartbeat", <When time={runner.seenAt} />],
                      ]}
                    />
                  </div>
                )}
                {runs.length > 0 && <RunRows lines={runs} />}
                {runs.length === 0 && !runner && (
                  <p className="notice">Idle, and ready for the next run in the queue.</p>
                )}
              </div>
            </Section>
          ))}
        </>
      )}
    </Loaded>
  </Page>
);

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
