import {
  type AgentOptions,
  defineWorkflow,
  type Envelope,
  envelopes,
  failureFingerprint,
  finding,
  type Gate,
  gates,
  type Report,
  type Run,
  z,
} from "jidoka";

// A sprint is a state machine. Each state proposes a move; bounds, gates and waivers decide.

const HANDOFF = "01-handoff.md";
const REQUIREMENTS = "02-requirements.md";
const BLUEPRINT = "03-blueprint.md";
const ACCEPTANCE = "04-acceptance.md";
const PLAN = "05-build-plan.md";
const RESULTS = "06-build-results.md";
const QA_REPORT = "07-qa-report.md";
const AUDIT = "08-audit.md";

const ACTORS = {
  intake: "code",
  blueprint: "architect",
  "build-plan": "builder",
  "plan-approval": "architect",
  build: "builder",
  "change-check": "code",
  qa: "qa",
  "qa-failed": "code",
  "repair-plan": "builder",
  "repair-approval": "architect",
  reverify: "qa",
  audit: "auditor",
};

type Working = keyof typeof ACTORS;
type State = Working | "closed";

interface Proposal {
  to: State;
  /** Why the work goes back. */
  report?: Report;
  /** Where it goes instead if a person waives all of the report. */
  ifWaived?: State;
  /** Why only a person may make this move. */
  stop?: string;
}

interface Sprint {
  run: Run;
  /** The move that led to this state. */
  arrival: Proposal;
  /** The files of the latest plan, of every plan that was built, and of every build's own account. */
  files: { proposed: string[]; planned: string[]; declared: string[] };
  repairing: boolean;
}

const planEnvelope = envelopes.base.extend({
  files: z.array(z.string()).describe("every file that the change will touch; a folder ends in /"),
});

const verdictEnvelope = envelopes.base.extend({
  verdict: z.enum(["pass", "fail"]),
  faults: z.array(z.string()).describe("empty for a pass"),
});

const qaEnvelope = envelopes.base.extend({
  criteria: z.array(
    z.object({
      id: z.string().describe("such as AC-1"),
      verdict: z.enum(["pass", "fail"]),
      command: z.string().min(1).describe("exits 0 if, and only if, the criterion is met"),
      output: z.string().describe("a short, exact part of what it prints every time"),
    }),
  ),
});

const criteriaIn = (text = "") => [...new Set(text.match(/\bAC-\d+\b/g))];

const hasCriteria: Gate = async ({ read }) =>
  criteriaIn(await read(ACCEPTANCE)).length > 0 ? [] : [`${ACCEPTANCE} has no criterion numbered like AC-1`];

const verdictAgrees: Gate<z.infer<typeof verdictEnvelope>> = ({ envelope: { verdict, faults } }) =>
  (verdict === "pass") === (faults.length === 0) ? [] : ["A pass lists no fault, and a fail lists at least one"];

/** QA covers every criterion, and each of its commands does on a clean copy what QA says that it did. */
const evidenceReproduces: Gate<z.infer<typeof qaEnvelope>> = async ({ envelope: { criteria }, read, exec }) => {
  const untried = criteriaIn(await read(ACCEPTANCE)).filter((id) => !criteria.some((each) => each.id === id));
  const faults = untried.map((id) => ({ message: `${id} has no evidence`, evidence: "" }));
  for (const { id, verdict, command, output } of criteria) {
    const seen = await exec(command);
    if ((seen.exitCode === 0) === (verdict === "pass") && seen.output.includes(output.trim())) continue;
    const message = `The evidence for ${id} does not reproduce: ${command} exited ${seen.exitCode} on a clean copy`;
    faults.push({ message, evidence: seen.output.slice(-4000) });
  }
  return faults;
};

/** A state's agent. It must write the hand-off files that it is given, and can write no other. */
function ask<E extends Envelope>(
  { run, arrival }: Sprint,
  state: Working,
  files: string[],
  options: Omit<AgentOptions<E>, "role">,
): Promise<E> {
  const handsOff: Gate = async ({ read }) => {
    const texts = await Promise.all(files.map(read));
    return files.filter((_, index) => !texts[index]?.trim()).map((file) => `The artefact ${file} is missing or empty`);
  };
  return run.agent(state, {
    role: ACTORS[state],
    input: arrival.report,
    workspace: "read-only",
    continued: false,
    correctGates: true,
    mayDoNothing: false,
    ...options,
    artifacts: { ...options.artifacts, write: files },
    gates: [handsOff, ...(options.gates ?? [])],
  });
}

/** Adds a gate's findings to the hand-off file that the repair will read. */
async function writeFindings(run: Run, file: string, { findings }: Report): Promise<void> {
  const open = findings.filter(({ blocking }) => blocking);
  const lines = open.map(
    ({ gate, message, evidence = "" }) => `- [${gate}] ${message}\n${evidence.replace(/^(?=.)/gm, "      ")}`,
  );
  await run.code(`findings to ${file}`, async ({ read, writeArtifact }) =>
    writeArtifact(file, `${(await read(file)) ?? ""}\n## Sent back\n\n${lines.join("\n")}\n`),
  );
}

async function plan(sprint: Sprint, state: Working, prompt: string, to: State): Promise<Proposal> {
  const { files } = await ask(sprint, state, [PLAN], { prompt: `${prompt} Build nothing yet.`, output: planEnvelope });
  sprint.files.proposed = files;
  return { to };
}

async function approve(sprint: Sprint, state: Working, back: State): Promise<Proposal> {
  const { faults } = await ask(sprint, state, [], {
    prompt: `Judge ${PLAN}. Pass it if it meets ${REQUIREMENTS}, follows ${BLUEPRINT}, answers what was sent back, and does no more. It would change: ${sprint.files.proposed.join(", ") || "no file"}.`,
    output: verdictEnvelope,
    gates: [verdictAgrees],
  });
  const findings = faults.map((message) => finding({ gate: state, message }));
  const report = await sprint.run.decide(`${state} verdict`, findings);
  if (report.passed) return { to: "build" };
  await writeFindings(sprint.run, PLAN, report);
  return { to: back, report, ifWaived: "build" };
}

async function verify(sprint: Sprint, state: Working): Promise<Proposal> {
  const { criteria } = await ask(sprint, state, [QA_REPORT], {
    prompt: `Try every criterion in ${ACCEPTANCE}, whatever passed before, and write ${QA_REPORT}. Your commands will be run again on a clean copy, without your files.`,
    workspace: "scratch",
    output: qaEnvelope,
    gates: [evidenceReproduces],
  });
  const findings = criteria
    .filter(({ verdict }) => verdict === "fail")
    .map(({ id, command, output }) =>
      // Another run numbers its own criteria, so a waiver must not carry over to it.
      finding({
        gate: "qa",
        key: `${sprint.run.id} ${id}`,
        message: `${id} is not met`,
        evidence: `$ ${command}\n${output}`,
      }),
    );
  const report = await sprint.run.decide(`${state} verdict`, findings);
  return report.passed ? { to: "audit" } : { to: "qa-failed", report, ifWaived: "audit" };
}

const covers = (entries: string[], path: string) =>
  entries
    .map((entry) => entry.replace(/^(\.|\/workspace)\//, ""))
    .some((entry) => entry === path || (entry.endsWith("/") && path.startsWith(entry)));

const STEPS: Record<Working, (sprint: Sprint) => Promise<Proposal>> = {
  async intake({ run }) {
    const failing = (await run.checkBase()).map(({ message }) => `Already failing: ${message}`);
    const facts = [`Base: ${run.base}`, `Checks: ${run.checks.join(", ")}`, ...failing].map((fact) => `- ${fact}\n`);
    await run.code("intake", (tools) => tools.writeArtifact(HANDOFF, `${run.task}\n\n${facts.join("")}`));
    return { to: "blueprint" };
  },

  async blueprint(sprint) {
    await ask(sprint, "blueprint", [REQUIREMENTS, BLUEPRINT, ACCEPTANCE], {
      prompt: `From ${HANDOFF}, write ${REQUIREMENTS} (the whole scope, and what is out of it), ${BLUEPRINT} (the design) and ${ACCEPTANCE} (criteria numbered AC-1, AC-2 and so on). Nobody can change them afterwards.`,
      gates: [hasCriteria],
    });
    return { to: "build-plan" };
  },

  "build-plan": (sprint) =>
    plan(sprint, "build-plan", `Write ${PLAN}: the steps and tests that carry out ${BLUEPRINT}.`, "plan-approval"),

  "plan-approval": (sprint) => approve(sprint, "plan-approval", "build-plan"),

  async build(sprint) {
    const { files, repairing } = sprint;
    files.planned.push(...files.proposed);
    const { changedFiles } = await ask(sprint, "build", [RESULTS], {
      prompt: `Carry out ${PLAN}, and write what you did to ${RESULTS}. The approved files are: ${[...new Set(files.planned)].join(", ")}.`,
      workspace: undefined,
      mayDoNothing: repairing,
      output: envelopes.build,
      gates: [gates.diffNotEmpty],
    });
    files.declared.push(...changedFiles);
    return { to: "change-check" };
  },

  async "change-check"({ run, files, repairing }) {
    const changed = await run.code("changes", (tools) => tools.changedFiles());
    const outside = (entries: string[], fault: string) =>
      changed
        .filter((path) => !covers(entries, path))
        .map((path) => finding({ gate: "change-check", path, message: `${path} ${fault}` }));
    const back = { to: "qa-failed", ifWaived: "change-check" } as const;

    const declared = await run.decide("declared", outside(files.declared, "changed, and the builder did not say so"));
    if (!declared.passed) return { ...back, report: declared, stop: "A change was not declared" };
    const planned = await run.decide("planned", outside(files.planned, "changed, and is in no approved plan"));
    const report = planned.passed ? await run.check() : planned;
    return report.passed ? { to: repairing ? "reverify" : "qa" } : { ...back, report };
  },

  qa: (sprint) => verify(sprint, "qa"),

  async "qa-failed"(sprint) {
    const { report, ifWaived } = sprint.arrival;
    if (report) await writeFindings(sprint.run, QA_REPORT, report);
    sprint.repairing = true;
    return { to: "repair-plan", report, ifWaived };
  },

  "repair-plan": (sprint) =>
    plan(
      sprint,
      "repair-plan",
      `Rewrite ${PLAN} as the smallest repair of what ${QA_REPORT} sent back. If nothing needs repair, that is the plan: say why, with the status "success".`,
      "repair-approval",
    ),

  "repair-approval": (sprint) => approve(sprint, "repair-approval", "repair-plan"),

  reverify: (sprint) => verify(sprint, "reverify"),

  async audit(sprint) {
    const { faults } = await ask(sprint, "audit", [AUDIT], {
      prompt: `Compare the change (\`git diff ${sprint.run.base} HEAD\`) with the scope in ${REQUIREMENTS}, and write ${AUDIT}.`,
      artifacts: { read: [HANDOFF, REQUIREMENTS] },
      output: verdictEnvelope,
      gates: [verdictAgrees],
    });
    const findings = faults.map((message) => finding({ gate: "audit", message }));
    const report = await sprint.run.decide("audit verdict", findings);
    return report.passed ? { to: "closed" } : { to: "qa-failed", report, ifWaived: "closed", stop: "The audit failed" };
  },
};

/** The bound that a move would break. `setbacks` are the earlier moves back to a plan. */
function boundOn(from: State, { to, report }: Proposal, setbacks: Proposal[], ceiling: number): string | undefined {
  if (to === from) return `${from} ran without advancing`;
  if (!report || !to.endsWith("-plan")) return undefined;
  const earlier = setbacks.flatMap((each) => (each.to === to && each.report) || []);
  if (earlier.map(failureFingerprint).includes(failureFingerprint(report))) return "The same failure repeated";
  return earlier.length + 1 >= ceiling ? `The iteration ceiling (${ceiling}) is reached` : undefined;
}

/** `blocked`, which only a person leaves: by an approval (go on as proposed), a waiver (go past) or a rejection. */
async function block(run: Run, from: State, why: string, proposal: Proposal & { report: Report }): Promise<Proposal> {
  const { to, report, ifWaived = to } = proposal;
  const reason = `${why}: ${report.summary}`;
  await run.move({ actor: "code", from, to: "blocked", reason });
  const show = [
    `${reason}\n`,
    `An approval goes on to ${to}, with the bounds afresh and your reason for the agent.`,
    `Waiving every finding goes on to ${ifWaived}. A rejection ends the sprint.`,
  ].join("\n");
  const { actor, reason: words, waived } = await run.block("unblock", { reason, findings: report.findings, show });
  await run.move({ actor, from: "blocked", to: waived ? ifWaived : to, reason: words });
  if (waived) return { to: ifWaived };
  const advice = words ? [finding({ gate: "person", message: `${actor} says: ${words}` })] : [];
  return { to, ifWaived, report: { ...report, findings: [...report.findings, ...advice] } };
}

export default defineWorkflow(async (run) => {
  const files = { proposed: [], planned: [], declared: [] };
  const sprint: Sprint = { run, arrival: { to: "intake" }, files, repairing: false };
  let setbacks: Proposal[] = [];
  for (let from = sprint.arrival.to; from !== "closed"; from = sprint.arrival.to) {
    const step = STEPS[from];
    const tried = await run.try(() => step(sprint));
    const proposal = tried.ok ? tried.value : { to: from, report: tried.report };
    const { to, report } = proposal;
    const why = proposal.stop ?? boundOn(from, proposal, setbacks, run.limits.attempts);
    if (why && report) {
      sprint.arrival = await block(run, from, why, { ...proposal, report });
      setbacks = [];
    } else {
      await run.move({ actor: ACTORS[from], from, to, reason: report?.summary });
      sprint.arrival = proposal;
      setbacks.push(proposal);
    }
  }
  return run.finish({
    accepted: true,
    reason: "The sprint is closed: the checks, QA and the audit leave no finding open.",
  });
});
