import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/look.js");

export const LOOKING: CommandSpec[] = [
  {
    usage: "status",
    summary: "list this repository's runs, newest first",
    options: { "--all": "of every repository", "--limit <n>": "how many (default: 20, or 1000 with --json)" },
    load: async () => (await actions()).status,
  },
  {
    usage: "show <run>",
    summary: "show a run's phases, findings and artefacts",
    load: async () => (await actions()).show,
  },
  {
    usage: "logs <run>",
    summary: "print what a run's agents and commands did",
    options: { "-f, --follow": "keep printing until the run stops" },
    load: async () => (await import("../actions/logs.js")).logs,
  },
  { usage: "diff <run>", summary: "print a run's change against its base", load: async () => (await actions()).diff },
];
