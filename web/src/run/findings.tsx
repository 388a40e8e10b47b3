import { type ReactNode, useState } from "react";
import { type Finding, useApi } from "../api.js";
import { nameOf } from "../format.js";
import { Ask } from "../ui/ask.js";
import { Field, Options } from "../ui/forms.js";
import { Loaded } from "../ui/page.js";
import { Code } from "../ui/text.js";
import { changeTo } from "./diff-rows.js";

const CLASSES = {
  intended: "Intended: the change is meant to do this",
  "false-alarm": "False alarm: the finding is wrong",
  "known-failure": "Known failure: it was already so",
  "accepted-risk": "Accepted risk: true, and we can live with it",
};

const Waive = ({ run, finding }: { run: string; finding: Finding }) => (
  <Ask
    route="waive"
    label="Waive"
    shortcut="w"
    title="Waive this finding"
    submit="Waive in my name"
    input={(value) => ({
      run,
      finding: finding.id,
      reason: value("reason"),
      class: value("class") as keyof typeof CLASSES,
      scope: value("always") ? ("project" as const) : ("work" as const),
    })}
  >
    <p className="notice text">{finding.message}</p>
    <Field label="Class">
      <select name="class">
        <Options of={CLASSES} />
      </select>
    </Field>
    <Field label="Reason" hint="It goes in the ledger and on the receipt.">
      <textarea name="reason" required rows={2} />
    </Field>
    <label className="choice">
      <input type="checkbox" name="always" /> For every work in this repository
    </label>
  </Ask>
);

const Patch = ({ run, path }: { run: string; path: string }) => (
  <Loaded query={useApi("diff", { run })}>
    {(diff) => <Code text={changeTo(path, diff)} label={`The change to ${path}`} />}
  </Loaded>
);

/** The lines that a waiver would let through, fetched when they are asked for. */
export function ChangeTo(file: { run: string; path: string }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>What changed in this file</summary>
      {open && <Patch {...file} />}
    </details>
  );
}

/** With `run`, an owner can waive it in place. */
export function FindingCard({ finding, run, children }: { finding: Finding; run?: string; children?: ReactNode }) {
  const { gate, message, path, line, evidence, refuted, waived, blocking } = finding;
  const open = blocking && refuted === undefined && !waived;
  return (
    <div className={`finding ${open ? "bad" : "plain"}`}>
      <div className="grow">
        <div className="quiet">
          <span className="tag">{gate}</span> {path && <code>{line ? `${path}:${line}` : path}</code>}{" "}
          {!blocking && "remark"}
        </div>
        <p className="text">{refuted === undefined ? message : <s>{message}</s>}</p>
        {refuted !== undefined && <p className="quiet text">Refuted: {refuted}</p>}
        {waived && (
          <p className="quiet text">
            Waived by {nameOf(waived.actor)} as {waived.class}: {waived.reason}
          </p>
        )}
        {evidence?.trim() && (
          <details>
            <summary>Evidence</summary>
            <Code text={evidence} label="Evidence" />
          </details>
        )}
        {children}
      </div>
      {open && run && <Waive run={run} finding={finding} />}
    </div>
  );
}

const SHOWN_AT_ONCE = 4;

/** What blocks comes first, and a long list folds, so that it does not push the run off the page. */
export function Findings({ findings, run }: { findings: Finding[]; run?: string }) {
  const cards = findings
    .toSorted((a, b) => Number(b.blocking) - Number(a.blocking))
    .map((each) => <FindingCard key={each.id} finding={each} run={run} />);
  const rest = cards.slice(SHOWN_AT_ONCE);
  return (
    <>
      {cards.slice(0, SHOWN_AT_ONCE)}
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more</summary>
          {rest}
        </details>
      )}
    </>
  );
}
