import { useNavigate } from "@tanstack/react-router";
import { type Phase, type Reply, useApi } from "../api.js";
import { Dialog } from "../ui/forms.js";
import { Money, Status } from "../ui/marks.js";
import { Loaded, Section } from "../ui/page.js";
import { Code } from "../ui/text.js";
import { FindingCard } from "./findings.js";
import { FileView } from "./log.js";
import { filesOf } from "./phase-files.js";
import { Context } from "./timeline.js";

type Detail = Reply<"phase">;

export const Checks = ({ checks }: Pick<Detail, "checks">) =>
  checks.map(({ name, command, status, tests, flaky }) => (
    <div className="check" key={name}>
      <Status status={status} />
      <code className="grow">{command}</code>
      {tests && (
        <span className="quiet">
          {tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped
          {flaky?.length ? `, ${flaky.length} flaky` : ""}
        </span>
      )}
    </div>
  ));

const Steps = ({ steps }: Pick<Detail, "steps">) => (
  <ol className="steps">
    {steps.map(({ id, tool, text, output, failed }) => (
      <li key={id}>
        {tool === null ? (
          <p className="text">{text}</p>
        ) : (
          <details>
            <summary>
              <span className={`tag ${failed ? "bad" : ""}`}>{failed ? `${tool} failed` : tool}</span>{" "}
              <code>{text}</code>
            </summary>
            <Code text={output || "No output was recorded."} label="Output" />
          </details>
        )}
      </li>
    ))}
  </ol>
);

function Files({ run, phase, detail, file }: { run: string; phase: Phase; detail: Detail; file?: string }) {
  const navigate = useNavigate();
  const files = filesOf(detail);
  const open = files.find(({ label }) => label === file) ?? files[0];
  if (!open) return null;
  const choose = (name: string) =>
    void navigate({ to: ".", search: { phase: phase.key, file: name }, replace: true, resetScroll: false });
  return (
    <Section title={detail.artifacts.length > 0 ? "Artefacts and logs" : "Logs"}>
      <div className="buttons">
        {files.map((each) => (
          <button key={each.label} className="chip" aria-pressed={each === open} onClick={() => choose(each.label)}>
            {each.label}
          </button>
        ))}
      </div>
      <FileView key={open.label} file={{ run, key: phase.key, kind: open.kind, name: open.name }} />
    </Section>
  );
}

export function PhaseSheet({ run, phase, file }: { run: string; phase: Phase; file?: string }) {
  const navigate = useNavigate();
  const query = useApi("phase", { run, key: phase.key });
  const models = new Set(phase.calls.map(({ provider, model }) => (model ? `${provider}/${model}` : provider)));
  return (
    <Dialog sheet title={phase.key} onClose={() => void navigate({ to: ".", search: {}, resetScroll: false })}>
      <div className="lead">
        <Status status={phase.status} />
        <span>{[phase.role ?? phase.lane, ...models].join(" · ")}</span>
        {phase.lane === "agent" && <Money cost={phase.cost} />}
        {phase.lane === "agent" && <Context calls={phase.calls} />}
      </div>
      {phase.summary && <p className="text">{phase.summary}</p>}
      <Loaded query={query}>
        {(detail) => (
          <>
            {detail.checks.length + detail.findings.length > 0 && (
              <Section title="Gates">
                <Checks checks={detail.checks} />
                {detail.findings.map((each, at) => (
                  <FindingCard key={at} finding={each} />
                ))}
              </Section>
            )}
            {detail.steps.length > 0 && (
              <Section title={phase.lane === "agent" ? "Tool calls and messages" : "Steps"}>
                <Steps steps={detail.steps} />
              </Section>
            )}
            {detail.envelope !== null && (
              <Section title="Envelope" aside="the agent's own claim">
                <Code text={JSON.stringify(detail.envelope, null, 2)} label="Envelope" />
              </Section>
            )}
            <Files {...{ run, phase, detail, file }} />
            {detail.prompt && (
              <Section title="Prompt">
                <Code text={detail.prompt} label="Prompt" />
              </Section>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
