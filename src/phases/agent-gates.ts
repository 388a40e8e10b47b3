import type { Envelope } from "../core/envelopes.js";
import { JidokaError } from "../core/errors.js";
import { type Finding, finding } from "../core/findings.js";
import type { Gate, GateInput } from "../gates/claims.js";
import { placedMessage } from "../system/bundle.js";
import { readHandOff } from "./artifacts.js";
import { isMachineFault } from "./machine-faults.js";
import type { Phase } from "./phase.js";
import { withEffects } from "./progress.js";
import { execOnCopy } from "./writing.js";

/** Puts an agent's envelope before the gates that the workflow named. A gate that throws has not passed. */
export async function applyGates<E extends Envelope>(
  phase: Phase,
  role: string,
  envelope: E,
  gates: readonly Gate<E>[],
): Promise<Finding[]> {
  if (gates.length === 0) return [];
  const { execution } = phase;
  const { repository, options, config } = execution.parts;
  const progress = withEffects(execution.progress, phase.effects);
  const input: GateInput<E> = {
    envelope,
    changedFiles: (await repository.changes(options.base, progress.head)).map(({ path }) => path),
    ownFiles: progress.ownFiles[role] ?? [],
    threshold: config.review.threshold,
    read: (path) => readHandOff(execution, progress, progress.head, path),
    exec: (command) => execOnCopy(phase, progress.head, command),
  };
  const findings: Finding[] = [];
  for (const gate of gates) {
    const name = gate.name || "gate";
    try {
      for (const fault of await gate(input)) {
        findings.push(finding({ gate: name, ...(typeof fault === "string" ? { message: fault } : fault) }));
      }
    } catch (error) {
      if (error instanceof JidokaError || isMachineFault(error)) throw error;
      findings.push(finding({ gate: name, message: `The gate ${name} threw: ${placedMessage(error)}` }));
    }
  }
  return findings;
}
