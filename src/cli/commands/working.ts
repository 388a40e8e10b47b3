import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/run.js");

export const WORKING: CommandSpec[] = [
  {
    usage: "run [task]",
    summary: "turn one task into a checked, reviewed branch",
    options: {
      "--file <path>": "read the task from a file; - is stdin",
      "--issue <n>": "take the task from a GitHub issue, and start from origin's default branch",
      "-w, --workflow <name>": "the workflow to follow (default: change)",
      "--base <ref>": "the commit to start from (default: the current one)",
      "--allow <glob...>": "waive in advance an edit to these protected paths",
      "--detach": "leave it to a server, which is started if none is running",
      "--rehearse": "print each phase and prompt, with stand-ins for agents and checks; spends nothing",
    },
    examples: ['run "fix the date parser"', "run --file task.md --base main"],
    load: async () => (await actions()).run,
  },
  {
    usage: "resume [run]",
    summary: "go on with a stopped run; by default this repository's latest",
    options: {
      "--budget <amount...>": "this run's new total, in place of its limits: 40 (dollars), 5Mtokens or 20calls",
      "--detach": "leave it to a server",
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
    usage: "revise <run> <message>",
    summary: "go on from a stopped or accepted run with your words, or answer its question",
    options: {
      "--from <ref>": "take your own edits too: a commit, or the folder from `jidoka open`",
      "-w, --workflow <name>": "the workflow to follow (default: change if files have changed, else the same)",
      "--allow <glob...>": "waive in advance an edit to these protected paths",
    },
    examples: ['revise k3x9 "use UTC, not local time"', 'revise k3x9 "finish my edit" --from "$(jidoka open k3x9)"'],
    load: async () => (await import("../actions/revise.js")).revise,
  },
  {
    usage: "open <run>",
    summary: "make a worktree of a run's files, with dependencies, and print its path",
    examples: ["open k3x9"],
    load: async () => (await import("../actions/revise.js")).open,
  },
  {
    usage: "cancel <run>",
    summary: "stop a run for good; its work so far stays saved",
    load: async () => (await actions()).cancel,
  },
];
