import { Server } from "lucide-react";
import { useApi } from "../api.js";
import { RunRows, Status, When } from "../ui/marks.js";
import { Empty, Facts, Loaded, Page, Section } from "../ui/page.js";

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
