import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { type Finding, finding } from "../core/findings.js";
import { sha256 } from "../core/hash.js";
import { getDocument, putDocument } from "../ledger/store.js";
import { remove, writeAtomically } from "../system/files.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Execution } from "./execution.js";
import type { Phase } from "./phase.js";
import { type Progress, withEffects } from "./progress.js";

const SIZE_LIMIT = 4 << 20;
const COUNT_LIMIT = 200;

/** The artefact that a path names, however an agent spells its folder. */
const artifactName = (path: string): string =>
  posix.normalize(path).replace(/^(.*\/)?(artifacts|\$\{?JIDOKA_ARTIFACTS}?)\//, "");

/** The text of an artefact, or else of a file in a tree. */
export async function readHandOff({ parts }: Execution, progress: Progress, tree: Snapshot, path: string) {
  const name = [path, artifactName(path)].find((each) => Object.hasOwn(progress.artifacts, each));
  const artifact = name === undefined ? undefined : progress.artifacts[name];
  if (artifact) return getDocument(parts.ledger, artifact.hash);
  return parts.repository.text(tree, posix.normalize(path));
}

/** Keeps a hand-off file. The ledger's copy is the one that later phases get; the run's folder has one for people. */
export async function storeArtifact(phase: Phase, name: string, text: string, role: string): Promise<void> {
  const { parts, folder } = phase.execution;
  const content = parts.redactor.text(text);
  phase.affect({ artifacts: { [name]: { hash: await putDocument(parts.ledger, content), role } } });
  const copy = join(folder, "artifacts", name);
  remove(copy);
  writeAtomically(copy, content);
}

/** Gives a phase its own copy of the hand-off files, so that it cannot change what another phase reads. */
export async function layOutArtifacts(phase: Phase, folder: string, artifacts: Progress["artifacts"]): Promise<void> {
  remove(folder);
  mkdirSync(folder, { recursive: true });
  for (const [name, { hash }] of Object.entries(artifacts)) {
    writeAtomically(join(folder, name), await getDocument(phase.execution.parts.ledger, hash));
  }
}

/** Plain files only: a link could point at anything on the host. */
const filesIn = (folder: string, prefix = ""): string[] =>
  readdirSync(join(folder, prefix), { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return filesIn(folder, `${prefix}${entry.name}/`);
    return entry.isFile() ? prefix + entry.name : [];
  });

/**
 * Keeps what a role wrote in its folder, and names what it had no right to change. Artefacts are text.
 * A role may write new ones and its own, or else exactly those in `only`.
 */
export async function collectArtifacts(
  phase: Phase,
  folder: string,
  role: string,
  only?: readonly string[],
): Promise<Finding[]> {
  const { artifacts } = withEffects(phase.execution.progress, phase.effects);
  const refused: Finding[] = [];
  const names = filesIn(folder);
  if (names.length > COUNT_LIMIT) phase.notice(`Only ${COUNT_LIMIT} of ${names.length} artefacts were kept.`);
  const rank = (name: string) => Number(name in artifacts || Boolean(only?.includes(name)));
  const knownFirst = names.toSorted((a, b) => rank(b) - rank(a));
  for (const name of knownFirst.slice(0, COUNT_LIMIT)) {
    if (statSync(join(folder, name)).size > SIZE_LIMIT) {
      phase.notice(`The artefact ${name} is larger than 4 MB, and was not kept.`);
      continue;
    }
    const written = readFileSync(join(folder, name), "utf8");
    const text = phase.execution.parts.redactor.text(written);
    if (text !== written) writeAtomically(join(folder, name), text);
    const known = Object.hasOwn(artifacts, name) ? artifacts[name] : undefined;
    if (known?.hash === sha256(text)) continue;
    if (only ? only.includes(name) : !known || known.role === role) await storeArtifact(phase, name, text, role);
    else if (!known) phase.notice(`${name} is no hand-off file of this step, and was not kept.`);
    else {
      const why = known.role === role ? "is closed in this step" : `belongs to ${known.role}`;
      const message = `The artefact ${name} ${why}; the ${role}'s change to it was rolled back`;
      refused.push(finding({ gate: "boundary", path: name, message }));
    }
  }
  return refused;
}
