import { Link } from "@tanstack/react-router";
import { CircleCheck, FolderGit2, Stamp } from "lucide-react";
import { type Need, type Reply, useApi } from "../api.js";
import { count, dateOf, money } from "../format.js";
import { Decision, kindOf } from "../run/controls.js";
import { Entries } from "../run/ledger.js";
import { Do } from "../ui/ask.js";
import { Money, RunRows, Status, When } from "../ui/marks.js";
import { Empty, Loaded, Page, Section } from "../ui/page.js";

const AWAY_MS = 30 * 60_000;

/** The end of the last visit in this browser, or a day ago. A reload, or a short break, is the same visit. */
function lastVisit(): number {
  const [seen, since] = ["seen", "since"].map((key) => Number(localStorage.getItem(key))) as [number, number];
  const start = Date.now() - seen > AWAY_MS ? seen || Date.now() - 86_400_000 : since;
  localStorage.setItem("since", String(start));
  localStorage.setItem("seen", String(Date.now()));
  return start;
}

export function useInbox() {
  const since = lastVisit();
  const query = useApi("inbox", { since }, { steady: true });
  return { query, since };
}

const NeedCard = ({ need }: { need: Need }) => (
  <article className="card need" data-step tabIndex={-1} aria-label={need.title}>
    <div className="need-head">
      <div className="grow">
        <h3>
          <Link to="/runs/$run" params={{ run: need.run }}>
            {need.title}
          </Link>
        </h3>
        <span className="quiet">
          {need.repositoryName} · {need.workflow} · <Money cost={need.cost} /> · <When time={need.updatedAt} />
        </span>
      </div>
      <Status status="waiting">{kindOf(need)}</Status>
    </div>
    <Decision need={need} brief />
  </article>
);

const LoginCard = ({ login }: { login: Reply<"inbox">["logins"][number] }) => (
  <article className="card need" data-step tabIndex={-1}>
    <div className="need-head">
      <h3 className="grow">Log in to {login.provider} again</h3>
      <Status status="waiting">Login</Status>
    </div>
    <p className="text">{login.message}</p>
    <p className="quiet">Do it with that provider's own CLI, on the machine where jidoka runs.</p>
    <div className="buttons">
      <Do route="liftPauses" input={{}} label="I have logged in" />
    </div>
  </article>
);

function AllClear() {
  const known = useApi("repositories", {}).data?.repositories;
  if (known?.length !== 0)
    return (
      <Empty icon={CircleCheck} title="The line is clear">
        When a run needs an approval, a waiver or an answer, it appears here.
      </Empty>
    );
  return (
    <Empty icon={FolderGit2} title="Bring in a repository">
      <p>Import one that is already on this machine, then say what you want done.</p>
      <Link className="button primary" to="/import">
        Import repositories
      </Link>
    </Empty>
  );
}

export function InboxPage() {
  const { query, since } = useInbox();
  return (
    <Loaded query={query}>
      {({ needs, needsInAll, logins, moving, ended, cost }) => {
        const all = needsInAll + logins.length;
        return (
          <Page
            title={all === 0 ? "Nothing needs you" : `${count(all, "thing needs", "things need")} you`}
            lead={`Since ${dateOf(since)}: ${cost.agentCalls > 0 ? `${count(cost.agentCalls, "agent call")}, ${money(cost)}` : "no agent was called"}.`}
          >
            <div className="inbox">
              <section className="stack" aria-label="Needs a person">
                <h2 className="unseen">Needs a person</h2>
                {logins.map((login, at) => (
                  <LoginCard key={at} login={login} />
                ))}
                {needs.map((need) => (
                  <NeedCard key={need.run} need={need} />
                ))}
                {needsInAll > needs.length && (
                  <p className="quiet">{needsInAll - needs.length} older ones appear as you settle these.</p>
                )}
                {all === 0 && <AllClear />}
              </section>
              <div className="beside">
                {moving.length > 0 && (
                  <Section title="Under way">
                    <RunRows lines={moving} />
                  </Section>
                )}
                <Section title="Since your last visit" aside={<Link to="/works">All work</Link>}>
                  {ended.length > 0 ? <RunRows lines={ended} /> : <p className="notice">No run has ended.</p>}
                </Section>
              </div>
            </div>
          </Page>
        );
      }}
    </Loaded>
  );
}

export const ApprovalsPage = () => (
  <Page title="Approvals" lead="Every approval carries a name, and holds only for exactly what was shown.">
    <Loaded query={useApi("approvals", {})}>
      {({ waiting, decided }) => (
        <>
          <Section title="Waiting">
            {waiting.map((need) => (
              <NeedCard key={need.run} need={need} />
            ))}
            {waiting.length === 0 && (
              <Empty icon={Stamp} title="Nothing waits for approval">
                Workflows such as sdlc stop here with their plan.
              </Empty>
            )}
          </Section>
          {decided.length > 0 && (
            <Section title="Decided">
              <Entries entries={decided} />
            </Section>
          )}
        </>
      )}
    </Loaded>
  </Page>
);
