import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/run.js");

export const WORKING: CommandSpec[] = [
  {
    usage: "run [task]",
    summary: "turn one task into a checked, reviewed branch",
    options: {
      "--file <path>": "read the task from a file; - is stdin",
      "-w, --workflow <name>": "the workflow to follow (default: change)",
      "--base <ref>": "the commit to start from (default: the current one)",
      "--allow <glob...>": "waive in advance an edit to these protected paths",
    },
    examples: ['run "fix the date parser"', "run --file task.md --base main"],
    load: async () => (await actions()).run,
  },
  {
    usage: "resume [run]",
    summary: "go on with a stopped run; by default this repository's latest",
    options: {
      "--budget <amount...>": "this run's new total, in place of its limits: 40 (dollars), 5Mtokens or 20calls",
    },
    load: async () => (await actions()).resume,
  },
  {
    usage: "retry <work>",
    summary: "start a work again, as a new run",
    options: { "--base <ref>": "the commit to start from (default: as it was first asked)" },
    load: async () => (await actions()).retry,
  },
  {
    usage: "cancel <run>",
    summary: "stop a run for good; its work so far stays saved",
    load: async () => (await actions()).cancel,
  },
];
