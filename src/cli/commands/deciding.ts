import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/decide.js");

const SHOWN = { "--shown <id>": "only if the run still waits on what was shown with this id" };

export const DECIDING: CommandSpec[] = [
  {
    usage: "approve <run>",
    summary: "say yes to what a run is waiting on",
    options: { "--reason <text>": "a remark for the ledger", ...SHOWN },
    load: async () => (await actions()).approve,
  },
  {
    usage: "reject <run>",
    summary: "say no, with a reason for the agent that must redo the work",
    options: { "--reason <text>": "why (required)", ...SHOWN },
    load: async () => (await actions()).reject,
  },
  {
    usage: "waive [run] [finding]",
    summary: "accept one finding, or all that is already red on the base",
    options: {
      "--class <class>": "false-alarm, intended, known-failure or accepted-risk",
      "--reason <text>": "why",
      "--project": "hold for every work in this repository",
      "--baseline": "record the current commit's failures as known",
      "--base <ref>": "with --baseline, another commit",
    },
    examples: ['waive k3x9 4f1c --class intended --reason "the feature is gone"', "waive --baseline"],
    load: async () => (await actions()).waive,
  },
];
