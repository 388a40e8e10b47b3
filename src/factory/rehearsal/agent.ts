import { appendFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { jsonSchemaOf } from "../../core/envelope-text.js";
import type { EnvelopeSchema } from "../../core/envelopes.js";
import { JidokaError } from "../../core/errors.js";
import { blocking } from "../../core/findings.js";
import { matcher } from "../../core/globs.js";
import { sampleOf } from "../../core/sample.js";
import type { ScriptedAnswer } from "../../core/script.js";
import type { ConversationSetting, ConversationState } from "../../phases/conversation.js";
import type { Phase } from "../../phases/phase.js";
import { withEffects } from "../../phases/progress.js";
import type { StandInAgent, StandInBrief } from "../../phases/stand-ins.js";
import { type StandInWorkspace, writeInside } from "./workspace.js";

const FILE_NAME = /(?<![\w./-])\w[\w-]*\.(?:md|json|txt)\b/g;

/** A path that the globs allow; a new file where they leave room for one. */
export function pathWithin(globs: string[]): string | undefined {
  const allowing = globs.filter((glob) => !glob.startsWith("!"));
  const paths = allowing.map((glob) =>
    glob
      .replace(/^\.?\/|\*\*\//g, "")
      .replace(/\{([^,}]*)[^}]*}/g, "$1")
      .replace(/\[(.)[^\]]*]/g, "$1")
      .replace(/(^|\/)\*{1,2}$/, "$1stand-in.md")
      .replace(/[*?]+/g, (wild) => (wild === "?" ? "x" : "stand-in"))
      .replace(/^(.*\/)?[^./]+\/?$/, (folder) => `${folder.replace(/\/$/, "")}/stand-in.md`),
  );
  const allowed = paths.filter(matcher(globs));
  return allowed.find((path) => path.includes("stand-in")) ?? allowed[0];
}

/** The files that a step may write, or those that its instructions name and are nobody else's, or one named for it. */
function artifactsFor({ execution, row }: Phase, role: string, brief: StandInBrief): Record<string, string> {
  const { instructions = "", artifacts, blind } = brief;
  if (blind) return {};
  const mine = (name: string) => (execution.progress.artifacts[name]?.role ?? role) === role;
  const named = instructions.match(FILE_NAME)?.filter(mine) ?? [];
  const ownName = [row.name, role].map((name) => `${name.replace(/[^\w-]+/g, "-")}.md`).filter(mine);
  const names = artifacts?.write ?? (named.length > 0 ? named : ownName.slice(0, 1));
  return Object.fromEntries(
    names.map((name) => [
      name,
      name.endsWith(".json") ? "{}\n" : `A stand-in for what the ${role} writes in "${row.key}".\n`,
    ]),
  );
}

/** The first envelope that the schema accepts: with the facts about this phase if it will have them, sparse or full. */
function envelopeFor(output: EnvelopeSchema, facts: object, scripted: ScriptedAnswer["envelope"], phase: string) {
  const samples = [false, true].map((full) => Object(sampleOf(jsonSchemaOf(output), full)) as object);
  const fields = jsonSchemaOf(output).properties ?? samples[1] ?? {};
  const known = Object.fromEntries(Object.entries(facts).filter(([field]) => field in fields));
  const drafts = [known, {}].flatMap((over) => samples.map((sample) => ({ ...sample, ...over, ...scripted })));
  const valid = drafts.find((draft) => output.safeParse(draft).success);
  const { error } = output.safeParse(drafts[0]);
  // A script may be wrong on purpose, to see the correction.
  if (valid || scripted || !error) return valid ?? drafts[0];
  throw new JidokaError("no_stand_in", {
    message: `No stand-in answer for "${phase}" fits its envelope:\n${z.prettifyError(error)}`,
    next: "Give that field an example: .meta({ examples: [value] })",
  });
}

/** An agent that does as its script says, and otherwise the least that the shipped gates accept. */
export function standInAgent(
  phase: Phase<ConversationState>,
  { roleName, role, opening, workspace, artifacts: folder }: ConversationSetting,
  brief: StandInBrief,
  nextAnswer: () => ScriptedAnswer | undefined,
): StandInAgent {
  const { execution, row } = phase;
  const { config, redactor } = execution.parts;
  const path = brief.workspace ? undefined : pathWithin(role.writes);
  const rubric = config.review.lenses.flatMap((lens) => Object.keys(lens.rubric));
  let scripted: ScriptedAnswer | undefined;

  return {
    async turn() {
      scripted = nextAnswer();
      appendFileSync(join(phase.folder, "prompt.md"), `${redactor.text(phase.state.pending ?? opening)}\n\n`);
      const files = scripted?.files ?? (path ? { [path]: `A stand-in for the change made in "${row.key}".\n` } : {});
      const artifacts = scripted?.artifacts ?? artifactsFor(phase, roleName, brief);
      for (const [name, text] of Object.entries(files)) (workspace as unknown as StandInWorkspace).put(name, text);
      for (const [name, text] of Object.entries(artifacts)) writeInside(folder, name, text);
      const earlier = withEffects(execution.progress, phase.effects).ownFiles[roleName] ?? [];
      const facts = {
        summary: `A stand-in for the ${roleName}'s answer.`,
        artifacts: Object.keys(artifacts),
        changedFiles: [...new Set([...earlier, ...Object.keys(files)])],
        // A plan names what the stand-in builder is going to change.
        files: [pathWithin(config.roles.builder?.writes ?? []) ?? []].flat(),
        scores: Object.fromEntries(rubric.map((item) => [item, 5])),
      };
      return { answer: JSON.stringify(envelopeFor(brief.output, facts, scripted?.envelope, row.key)) };
    },
    heed(findings) {
      if (scripted) return findings;
      // A made-up answer cannot know what a workflow's own gate wants, and the later phases still have to be seen.
      for (const { gate, message } of blocking(findings)) phase.notice(`${gate} would refuse the stand-in: ${message}`);
      return [];
    },
  };
}
