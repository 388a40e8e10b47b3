import type { CommandSpec } from "../command.js";

export const NIGHT: CommandSpec[] = [
  {
    usage: "backlog <dir>",
    summary: "work through a folder of ISSUE-*.md files, and say why it stopped",
    options: {
      "--parallel <n>": "how many independent issues to work on at once (default: 1)",
      "--max-iterations <n>": "take at most this many issues",
      "--max-retries <n>": "further attempts at an issue, from 0 to 2 (default: 2)",
      "--until <time>": "start no work after this time, such as 07:00",
      "--base <ref>": "the commit to start from (default: the current one)",
      "--into <branch>": "also gather the accepted changes on this new branch",
      "--from <spec>": "have the planner draft issues from this file, for you to accept",
      "--dry-run": "show the order, and why each other issue is left",
      "--resume": "go on with the last night's settings and event log",
      "--implementer <program>": "an AFK adapter in place of the builder",
      "--checker <program>": "an AFK adapter in place of the issue's commands",
      "--reviewer <program>": "an AFK adapter in place of the judges",
      "--sandbox-adapters": "run the adapters in the sandbox, without your environment or network",
      "--no-sandbox-adapters": "run them all outside it, even a checker of the code that jidoka's builder wrote",
    },
    examples: ["backlog issues --dry-run", "backlog issues --parallel 4 --until 07:00 --into night"],
    load: async () => (await import("../actions/backlog.js")).backlog,
  },
];
