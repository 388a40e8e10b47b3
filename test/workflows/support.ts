/** The planner's plan ends with the reason for which its last one was rejected, if any. */
export const PLANNER = `
{ echo "Write fixed into value.txt"; echo "$prompt" | sed -n 's/.*rejected "plan": //p'; } > $JIDOKA_ARTIFACTS/plan.md
say '"artifacts":["plan.md"]'`;

export const DOCUMENTER = "echo 'The value is fixed.' > README.md; built";

/** The roles that a run called, in order, from its progress lines. */
export const rolesOf = ({ stderr }) => [...stderr.matchAll(/^› .* \((\w+)\)$/gm)].map((match) => match[1]).join(" ");

const writes = (file, text) => `echo "${text}" > $JIDOKA_ARTIFACTS/${file}`;

export const verdict = (...faults) =>
  `say '"verdict":"${faults.length > 0 ? "fail" : "pass"}","faults":${JSON.stringify(faults)}'`;

export const evidence = (outcome, command = "grep fixed value.txt") =>
  `say '"criteria":[{"id":"AC-1","verdict":"${outcome}","command":"${command}","output":""}]'`;

/** A sprint's agents, as one shell snippet a kind of step. Each hand-off file is written for them. */
export function sprintAgents({
  approval = verdict(),
  plan = `say '"files":["value.txt"]'`,
  build = "echo fixed > value.txt; built",
  qa = `if grep -q fixed value.txt; then ${evidence("pass")}; else ${evidence("fail")}; fi`,
  audit = verdict(),
} = {}) {
  const blueprint = [
    writes("02-requirements.md", "Fix the value, and add a note."),
    writes("03-blueprint.md", "Edit value.txt."),
    writes("04-acceptance.md", "AC-1: value.txt says fixed."),
    "say",
  ].join("; ");
  return {
    architect: `case $prompt in *"Judge 05"*) ${approval};; *) ${blueprint};; esac`,
    builder: `case $prompt in
      *"Build nothing yet"*) ${writes("05-build-plan.md", "Edit it.")}; ${plan};;
      *) ${writes("06-build-results.md", "Edited.")}; ${build};; esac`,
    qa: `${writes("07-qa-report.md", "Tried.")}; ${qa}`,
    auditor: `${writes("08-audit.md", "Compared.")}; ${audit}`,
  };
}
