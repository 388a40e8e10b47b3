import { Bot, CircleHelp, type LucideIcon, ReceiptText, ShieldCheck, User } from "lucide-react";
import type { ReactNode } from "react";
import { type Run, useApi } from "../api.js";
import { dateOf, nameOf } from "../format.js";
import { Status } from "../ui/marks.js";
import { Empty, Facts, Loaded } from "../ui/page.js";
import { Checks } from "./phase.js";

const Part = ({
  icon: Icon,
  title,
  note,
  tone = "plain",
  children,
}: {
  icon: LucideIcon;
  title: string;
  note: string;
  tone?: string;
  children: ReactNode;
}) => (
  <section className={`card ${tone}`} aria-label={title}>
    <div>
      <h2 className="choice">
        <Icon className="mark" size={17} aria-hidden /> {title}
      </h2>
      <p className="quiet">{note}</p>
    </div>
    {children}
  </section>
);

const List = ({ items }: { items: ReactNode[] }) =>
  items.length > 0 && (
    <ul className="bullets">
      {items.map((item, at) => (
        <li key={at}>{item}</li>
      ))}
    </ul>
  );

export const ReceiptTab = ({ run }: { run: Run }) => (
  <Loaded query={useApi("receipt", { run: run.run })}>
    {(checked) => {
      if (!checked.verified)
        return (
          <Empty icon={ReceiptText} title="No verified receipt">
            {checked.reason}
          </Empty>
        );
      const { verified, asserted, approvals, waivers, missing, sandbox, time } = checked.receipt;
      const decided = [
        ...approvals.map(({ actor, phase, time }) => `${nameOf(actor)} approved "${phase}" on ${dateOf(time)}`),
        ...waivers.map((each) => `${nameOf(each.actor)} waived "${each.message}" as ${each.class}: ${each.reason}`),
      ];
      return (
        <div className="halves">
          <Part
            icon={ShieldCheck}
            title="Verified by code"
            note="Established on a clean copy of this exact tree."
            tone="good"
          >
            <Checks checks={verified.checks} />
            <List items={[`Guards: ${verified.guards.join(", ")}`, ...verified.evidence]} />
          </Part>
          <Part icon={Bot} title="Asserted by agents" note="What they said. None of it was proved.">
            {asserted.summary && <p className="text">{asserted.summary}</p>}
            {asserted.verdicts.map(({ lens, provider, verdict, scores, summary }) => (
              <div key={lens}>
                <div className="check">
                  <Status status={verdict} />
                  <span className="grow">
                    {lens} on {provider}
                  </span>
                  <span className="quiet">
                    {Object.entries(scores)
                      .map(([item, score]) => `${item} ${score ?? "n/a"}`)
                      .join(" · ")}
                  </span>
                </div>
                <p className="quiet text">{summary}</p>
              </div>
            ))}
            <List
              items={[
                ...asserted.refuted.map(({ message, reason }) => (
                  <>
                    <s>{message}</s> {reason}
                  </>
                )),
                ...asserted.remarks,
              ]}
            />
          </Part>
          <Part
            icon={User}
            title="Decided by people"
            note={decided.length > 0 ? "Each is a row in the ledger." : "Nobody had to step in."}
          >
            <List items={decided} />
          </Part>
          <Part
            icon={CircleHelp}
            title="Not proved"
            note={missing.length > 0 ? "Proof that could not be had." : "No proof is missing."}
            tone={missing.length > 0 ? "attention" : "plain"}
          >
            <List items={missing} />
          </Part>
          <div className="card whole">
            <Facts
              facts={[
                ["Signature", `Matches this commit and a key that is trusted here. Signed ${dateOf(time)}.`],
                ["Sandbox", sandbox],
                ["Check it yourself", <code>jidoka verify {run.commit?.slice(0, 12)}</code>],
              ]}
            />
          </div>
        </div>
      );
    }}
  </Loaded>
);
