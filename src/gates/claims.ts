import { posix } from "node:path";
import type { Build, Envelope, Review } from "../core/envelopes.js";
import { messageOf } from "../core/errors.js";
import type { FindingDraft } from "../core/findings.js";
import { clip, headline } from "../core/text.js";

/** What a gate can look at. */
export interface GateInput<E extends Envelope = Envelope> {
  envelope: E;
  /** The paths that differ from the run's base. */
  changedFiles: string[];
  /** The paths that this role has changed, in this phase or an earlier one. */
  ownFiles: string[];
  /** The text of an artefact, or else of a file in the repository. Undefined if there is neither. */
  read(path: string): Promise<string | undefined>;
  /** Runs a shell command in the sandbox, on a clean copy of the files. */
  exec(command: string): Promise<{ exitCode: number; output: string }>;
  /** The review threshold in force. */
  threshold: number;
}

/** A message, or a message with a place and evidence. */
export type Fault = string | (Omit<FindingDraft, "gate"> & { gate?: string });

/** Code that checks a claim after the fact. It returns the faults that it finds. */
export type Gate<E extends Envelope = Envelope> = (input: GateInput<E>) => Fault[] | Promise<Fault[]>;

async function eachArtifact(
  { envelope, read }: GateInput,
  faultIn: (text: string, path: string) => string | undefined,
): Promise<Fault[]> {
  const faults = (envelope.artifacts ?? []).map(async (path) => {
    const text = await read(path);
    const fault = text === undefined ? "does not exist" : faultIn(text, path);
    return fault ? [{ path, message: `The artefact ${path} ${fault}` }] : [];
  });
  return (await Promise.all(faults)).flat();
}

/** The envelope names at least one artefact, and each exists. */
const artifactsExist: Gate = (input) =>
  input.envelope.artifacts?.length ? eachArtifact(input, () => undefined) : ['No file is listed under "artifacts"'];

/** Each artefact holds more than white space. */
const filesNonEmpty: Gate = (input) => eachArtifact(input, (text) => (text.trim() ? undefined : "is empty"));

/** Each artefact named `*.json` is JSON. */
const jsonParses: Gate = (input) =>
  eachArtifact(input, (text, path) => {
    try {
      if (path.endsWith(".json")) JSON.parse(text);
      return undefined;
    } catch (error) {
      return `is not JSON: ${messageOf(error)}`;
    }
  });

/** `changedFiles` lists all that the role changed since the base, and nothing that is unchanged. */
const diffMatchesClaims: Gate<Envelope & Pick<Build, "changedFiles">> = ({ envelope, changedFiles, ownFiles }) => {
  const claimed = new Set(envelope.changedFiles.map((path) => posix.normalize(path)));
  const [changed, own] = [new Set(changedFiles), new Set(ownFiles)];
  const undeclared = ownFiles.filter((path) => changed.has(path) && !claimed.has(path));
  const invented = [...claimed].filter((path) => !changed.has(path) && !own.has(path));
  return [
    ...undeclared.map((path) => ({ gate: "claims", path, message: `${path} changed but is not in changedFiles` })),
    ...invented.map((path) => ({ gate: "claims", path, message: `${path} is in changedFiles but did not change` })),
  ];
};

/** Something differs from the base. */
const diffNotEmpty: Gate = ({ envelope, changedFiles }) => {
  const message = `No file was changed, though the agent reported success: ${headline(envelope.summary, 300)}`;
  return changedFiles.length > 0 ? [] : [{ gate: "claims", key: "empty", message }];
};

/** A review's verdict agrees with its own scores and findings. */
const verdictConsistent: Gate<Review> = ({ envelope: { status, verdict, scores, findings }, threshold }) => {
  const low = Object.entries(scores).filter(([, score]) => score !== null && score < threshold);
  const blocked = findings.some(({ blocking }) => blocking);
  if (verdict === "fail") {
    return blocked || low.length > 0
      ? []
      : [`The verdict is fail, with no blocking finding and no score below ${threshold}`];
  }
  return [
    ...low.map(([item, score]) => `The verdict is pass, but "${item}" scores ${score}, below ${threshold}`),
    ...(blocked ? ["The verdict is pass, but a finding is blocking"] : []),
    ...(status === "success" ? [] : [`The verdict is pass, but the status is ${status}`]),
    ...(Object.values(scores).some((score) => score !== null) ? [] : ["The verdict is pass, but nothing was scored"]),
  ];
};

/** A command exits 0 on a clean copy of the files. */
const testsPass =
  (command: string): Gate =>
  async ({ exec }) => {
    const { exitCode, output } = await exec(command);
    return exitCode === 0
      ? []
      : [{ gate: "testsPass", message: `${command} exited ${exitCode}`, evidence: clip(output, 24_000) }];
  };

export const gates = {
  artifactsExist,
  filesNonEmpty,
  jsonParses,
  diffMatchesClaims,
  diffNotEmpty,
  verdictConsistent,
  testsPass,
};
