import type { CommandSpec } from "../command.js";

export const LANDING: CommandSpec[] = [
  {
    usage: "land <runs...>",
    summary: "merge accepted changes into a branch through its queue, which checks them on its latest commit",
    options: { "--into <branch>": "a local branch, or a remote's as REMOTE/BRANCH" },
    examples: ["land 7kq2 m3xa --into main", "land 7kq2 --into origin/main"],
    load: async () => (await import("../actions/land.js")).land,
  },
];
