import { Cpu } from "lucide-react";
import { useApi } from "../api.js";
import { count, dateOf, percent } from "../format.js";
import { Do } from "../ui/ask.js";
import { Meter, Money, Status, When } from "../ui/marks.js";
import { Empty, Loaded, Page } from "../ui/page.js";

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
