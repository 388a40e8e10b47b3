import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/deliver.js");

export const DELIVERING: CommandSpec[] = [
  {
    usage: "intake",
    summary: "take work from this repository's GitHub issues: now, and from now on whenever a server runs",
    options: { "--off": "take no more" },
    load: async () => (await actions()).intake,
  },
  {
    usage: "pr <runs...>",
    summary: "open a draft pull request for each accepted run, stacked where one builds on another",
    load: async () => (await actions()).pr,
  },
  {
    usage: "deploy [ref] [state]",
    summary: "deploy a commit and check its health; as `deploy notify STATE`, report from a deploy script",
    options: {
      "--id <n>": "notify: the deployment's id on GitHub",
      "--commit <ref>": "notify, without --id: the commit being deployed (default: the current one)",
      "--environment <name>": "notify, without --id: where to (default: deploy.environment)",
      "--message <text>": "notify: a line to go with the state",
    },
    examples: ["deploy origin/main", "deploy notify success", 'deploy notify failure --message "migration failed"'],
    load: async () => (await actions()).deploy,
  },
];
