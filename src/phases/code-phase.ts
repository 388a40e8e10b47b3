import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import type { CodeOptions, CodeTools } from "../core/code-tools.js";
import { JidokaError } from "../core/errors.js";
import { finding } from "../core/findings.js";
import { faults, PhaseFailed } from "../core/report.js";
import { clip } from "../core/text.js";
import { placedMessage } from "../system/bundle.js";
import { remove } from "../system/files.js";
import { staysInside } from "../workspace/checkout.js";
import { toRaw } from "../workspace/raw-path.js";
import type { Workspace } from "../workspace/workspace.js";
import { readHandOff, storeArtifact } from "./artifacts.js";
import type { Execution } from "./execution.js";
import { isMachineFault } from "./machine-faults.js";
import { type Phase, runPhase } from "./phase.js";
import { withEffects } from "./progress.js";
import { Halt } from "./stops.js";
import { preparedWorkspace, saveFiles } from "./writing.js";

function relativePath(path: string): string {
  const normal = posix.normalize(path);
  if (/^(\/|\.\.?(\/|$))/.test(normal)) throw new Error(`${path} is not a relative path inside the folder.`);
  return normal;
}

function toolsOf(phase: Phase, open: () => Promise<Workspace>, writes: boolean): CodeTools {
  const { execution } = phase;
  const { config, repository, options, signal } = execution.parts;
  return {
    signal,
    async exec(run, { mayFail, env, network } = {}) {
      const workspace = await open();
      phase.notice(`$ ${run}`);
      const bounds = { timeout: config.limits.checkTimeout, logFile: join(phase.folder, "exec.log") };
      const { exitCode, output } = await workspace.exec({
        run,
        env,
        hosts: network,
        services: config.services,
        ...bounds,
      });
      if (exitCode === 0 || mayFail) return { exitCode, output };
      const message = `${run} exited ${exitCode}`;
      throw faults([finding({ gate: phase.row.name, message, evidence: clip(output, 24_000) })]);
    },
    read: (path) => readHandOff(execution, withEffects(execution.progress, phase.effects), phase.input, path),
    async write(path, text) {
      if (!writes) throw new Error(`To write ${path}, give the phase { writes: [glob] }.`);
      const root = (await open()).path;
      const file = join(root, relativePath(path));
      if (!staysInside(root, toRaw(relativePath(path)))) throw new Error(`${path} lies behind a link.`);
      mkdirSync(dirname(file), { recursive: true });
      const mode = (await repository.listing(phase.input.tree)).files.get(toRaw(relativePath(path)))?.mode;
      remove(file);
      writeFileSync(file, text, { mode: mode === "100755" ? 0o755 : 0o644 });
    },
    writeArtifact: async (name, text) => storeArtifact(phase, relativePath(name), text, "the workflow"),
    changedFiles: async () => (await repository.changes(options.base, phase.input)).map(({ path }) => path),
  };
}

/** A workflow's own function as a phase. Its result must be JSON. If interrupted, it starts again from its input. */
export function runCode<T>(
  execution: Execution,
  name: string,
  body: (tools: CodeTools) => T | Promise<T>,
  { writes = [], input }: CodeOptions,
): Promise<T> {
  return runPhase(
    execution,
    { name, lane: "code", input, writes: writes.length > 0, repeatable: true },
    async (phase) => {
      let opening: Promise<Workspace> | undefined;
      const open = () => (opening ??= preparedWorkspace(phase, phase.input));
      try {
        const value = await body(toolsOf(phase, open, writes.length > 0));
        JSON.stringify(value);
        const refused = opening && writes.length > 0 ? await saveFiles(phase, await opening, writes, `"${name}"`) : [];
        if (refused.length > 0) throw faults(refused);
        return value;
      } catch (error) {
        const ours = [PhaseFailed, Halt, JidokaError].some((kind) => error instanceof kind);
        if (ours || isMachineFault(error)) throw error;
        throw faults([finding({ gate: name, message: `The phase "${name}" failed: ${placedMessage(error)}` })]);
      } finally {
        (await opening?.catch(() => undefined))?.[Symbol.dispose]();
      }
    },
  );
}
