import { useNavigate } from "@tanstack/react-router";
import type { Need, RunLine } from "../api.js";
import { Ask, Do } from "../ui/ask.js";
import { Field } from "../ui/forms.js";
import { Prose } from "../ui/text.js";
import { ChangeTo, FindingCard } from "./findings.js";

export const isUnfinished = ({ status }: RunLine) =>
  ["queued", "running", "waiting", "interrupted", "blocked"].includes(status);
export const isMoving = ({ status }: RunLine) => status === "running" || status === "queued";

export function useOpenRun() {
  const navigate = useNavigate();
  return ({ run }: { run: string }) => navigate({ to: "/runs/$run", params: { run } });
}

export const Cancel = ({ run }: { run: string }) => (
  <Ask
    route="cancel"
    label="Cancel run"
    title="Cancel this run?"
    submit="Cancel the run"
    danger
    input={() => ({ run })}
  >
    <p>Its agents stop. The files so far are kept, and you can retry or revise it later.</p>
  </Ask>
);

export const Retry = ({ run }: { run: string }) => (
  <Ask
    route="retry"
    label="Retry"
    title="Run this work again?"
    submit="Start a new run"
    input={() => ({ run })}
    then={useOpenRun()}
  >
    <p>A new run starts from nothing, with the repository's config as it is now.</p>
  </Ask>
);

export const Note = ({ run }: { run: string }) => (
  <Ask
    route="note"
    label="Add a note"
    title="A note for the agents"
    submit="Send note"
    input={(value) => ({ run, text: value("text") })}
  >
    <Field label="Note" hint="The work's next agent phase reads it. The one under way is not interrupted.">
      <textarea name="text" required rows={4} />
    </Field>
  </Ask>
);

interface ReviseProps {
  run: string;
  label?: string;
  draft?: string;
  className?: string;
  then?(): void;
}

export function Revise({ run, label = "Revise", draft, className, then }: ReviseProps) {
  const open = useOpenRun();
  return (
    <Ask
      {...{ route: "revise" as const, label, className, title: "Ask for a revision", submit: "Start the revision" }}
      input={(value) => ({ run, message: value("message") })}
      then={(started) => (then?.(), open(started))}
    >
      <Field label="What should change?" hint="A new run goes on from these files, and every gate runs again.">
        <textarea name="message" required rows={7} defaultValue={draft} />
      </Field>
    </Ask>
  );
}

const RaiseBudget = ({ run }: { run: string }) => (
  <Ask
    route="resume"
    label="Raise the budget"
    className="primary"
    title="Let this run spend more"
    submit="Resume"
    input={(value) => ({ run, usd: Number(value("usd")) })}
  >
    <Field label="Dollars in all">
      <input name="usd" type="number" min="0.01" step="0.01" required />
    </Field>
  </Ask>
);

export function kindOf({ approval, findings, limit, status }: Need): string {
  if (limit) return { budget: "Budget spent", login: "Login needed" }[limit] ?? "Out of quota";
  if (status === "interrupted") return "Interrupted";
  if (status === "waiting" && approval) return "Approval";
  return findings.some(({ blocking, waived }) => blocking && !waived) ? "Waiver" : "Blocked";
}

/** The evidence for what a run asks, with the answers in place. */
export function Decision({ need, brief }: { need: Need; brief?: boolean }) {
  const { run, approval, findings, reason, status, limit } = need;
  const saidBelow =
    reason === approval?.shown || (status === "waiting" && findings.some(({ message }) => reason.includes(message)));
  const shown = brief ? findings.filter(({ blocking }) => blocking).slice(0, 3) : findings;
  return (
    <>
      {!saidBelow && <p className="text reason">{reason}</p>}
      {approval && <Prose text={approval.shown} label="What waits for approval" />}
      {shown.map((each) => (
        <FindingCard key={each.id} finding={each} run={run}>
          {each.path && <ChangeTo run={run} path={each.path} />}
        </FindingCard>
      ))}
      {shown.length < findings.length && (
        <p className="quiet">The run's page has {findings.length - shown.length} more.</p>
      )}
      {/* Keyed, so that words typed about one plan are never sent about the next. */}
      <div className="buttons" key={approval?.subject}>
        {approval && (
          <>
            <Do
              route="approve"
              input={{ run, subject: approval.subject }}
              label="Approve"
              className="primary"
              shortcut="a"
            />
            <Ask
              route="reject"
              label="Reject"
              shortcut="r"
              title="Send it back"
              submit="Reject with this reason"
              input={(value) => ({ run, subject: approval.subject, reason: value("reason") })}
            >
              <Field label="Reason" hint="If the workflow tries again, its agent reads this.">
                <textarea name="reason" required rows={4} />
              </Field>
            </Ask>
          </>
        )}
        {kindOf(need) === "Blocked" && !approval && <Revise run={run} label="Reply" className="primary" />}
        {limit === "budget" && <RaiseBudget run={run} />}
        {!approval && (status === "blocked" || status === "interrupted") && (
          <Do route="resume" input={{ run }} label="Resume" />
        )}
      </div>
    </>
  );
}
