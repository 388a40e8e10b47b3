import { join } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { inTurn, type Script, type ScriptedAnswer, type ScriptedExit } from "../../core/script.js";
import type { StandIns } from "../../phases/stand-ins.js";
import { Halt } from "../../phases/stops.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import type { Repository } from "../../workspace/repository.js";
import type { ShellCommand } from "../../workspace/shell.js";
import type { WorkspaceRequest, Workspaces } from "../../workspace/workspaces.js";
import type { Equipment } from "../equipment.js";
import type { Definition, Plan } from "../submit.js";
import { standInAgent } from "./agent.js";
import { StandInWorkspace } from "./workspace.js";

/** Stand-ins always answer alike, so a workflow that waits for another answer would never end. */
const MOST_ANSWERS = 200;

const refuse = () => Promise.reject(new JidokaError("rehearsal", { message: "A rehearsal starts no program." }));

/** A rehearsal needs no sandbox and no agent CLI. Its prompts show the paths that a sandbox would. */
function standInEquipment(repository: Repository): Equipment {
  const sandbox: Sandbox = { type: "none", gatewayUrl: null, pathOf: (place) => `/${place}`, start: refuse };
  return { repository, sandbox, provider: refuse };
}

/** A repository that has no check yet can still be rehearsed in. */
export function planRehearsal(repository: Repository, { config, workflow }: Definition): Plan {
  const unchecked = config.checks.length === 0;
  const standIn = { name: "test", run: "true", timeout: 1, env: {}, network: [], exclusive: false };
  const notes = ["rehearsal: agents, people, setup, checks and commands are stand-ins"];
  if (unchecked && workflow.checks) notes.push("a real run would be refused, since this repository has no check");
  const checks = unchecked ? [standIn] : config.checks;
  return { config: { ...config, checks }, workflow, notes, repository, equipment: standInEquipment(repository) };
}

const ended = ({ exitCode = 0, output = "" }: ScriptedExit = {}) => ({ exitCode, output, timedOut: false });

/** The parts of an execution that a rehearsal replaces. All else is the real engine. */
export function stage(repository: Repository, folder: string, script: Script = {}) {
  const [answer, approval] = [inTurn<ScriptedAnswer>(script.answers), inTurn<true | string>(script.approvals)];
  const [check, command] = [inTurn<ScriptedExit>(script.checks), inTurn<ScriptedExit>(script.commands)];
  let answers = 0;

  const standIns: StandIns = {
    check: ({ name, run }) => ({ command: run, ...ended(check(name)) }),
    agent: (phase, setting, brief) =>
      standInAgent(phase, setting, brief, () => {
        if (++answers <= MOST_ANSWERS) return answer(phase.row.name, setting.roleName);
        const reason = `The rehearsal stopped after ${MOST_ANSWERS} stand-in answers: is a loop without a bound?`;
        throw new Halt({ status: "blocked", reason });
      }),
    person(phase, parked) {
      // Unless its script says so, a stand-in never unblocks: the bounds would start afresh for ever.
      const said = approval(phase) ?? (parked.status === "waiting" || undefined);
      if (said === undefined) return undefined;
      return { approved: said === true, actor: "a stand-in", reason: said === true ? "" : said };
    },
  };
  const exec = async ({ run }: ShellCommand) => ended(command(run));
  const workspaces = {
    open: async ({ snapshot }: WorkspaceRequest) =>
      new StandInWorkspace(repository, join(folder, "stand-ins"), snapshot, exec),
    pool: { salvage: async () => {} },
  } as unknown as Workspaces;
  return { ...standInEquipment(repository), standIns, workspaces };
}
