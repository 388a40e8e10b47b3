import { Hourglass } from "lucide-react";
import { useApi } from "../api.js";
import { dateOf } from "../format.js";
import { Do } from "../ui/ask.js";
import { RunRows, When } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";

export const QueuePage = () => (
  <Loaded query={useApi("queue", {})}>
    {({ paused, runs, inAll }) => {
      const [running, waiting] = [runs.filter(({ why }) => why === null), runs.filter(({ why }) => why !== null)];
      return (
        <Page
          title="Queue"
          lead="What is running, and why each other run waits."
          actions={
            <Do
              route="pause"
              input={{ paused: !paused }}
              label={paused ? "Let it go on" : "Pause the queue"}
              className={paused ? "primary" : ""}
            />
          }
        >
          {paused && (
            <p className="notice attention">
              {paused.actor} paused the queue <When time={paused.time} />. Runs under way go on, and no other starts.
            </p>
          )}
          {runs.length === 0 && (
            <Empty icon={Hourglass} title="The queue is empty">
              New work starts at once.
            </Empty>
          )}
          {running.length > 0 && (
            <Section title="Running">
              <RunRows lines={running} />
            </Section>
          )}
          {waiting.length > 0 && (
            <Section title="In line" aside={inAll > runs.length && `and ${inAll - runs.length} more`}>
              <RunRows
                lines={waiting}
                whole
                detail={({ why, until }) => (until ? `Until ${dateOf(until)}. ${why}` : why)}
              />
            </Section>
          )}
        </Page>
      );
    }}
  </Loaded>
);
