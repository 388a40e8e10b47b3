import type { CommandSpec } from "../command.js";

export const OWNING: CommandSpec[] = [
  {
    usage: "demo",
    summary: "take a sample bug through the whole line, with no account",
    options: {
      "--provider <name>": "use your own agent CLI, such as claude, and not the script",
      "--ui": "open the browser app on a night of scripted runs",
      "--port <number>": "with --ui, where to listen",
    },
    load: async () => (await import("../actions/demo.js")).demo,
  },
  {
    usage: "init",
    summary: "write a commented config, editor support and an agent skill",
    options: {
      "--check": "report drift and change nothing; exit 1 if there is any",
      "--force": "replace files that differ",
    },
    load: async () => (await import("../actions/init.js")).init,
  },
  {
    usage: "eject <name>",
    summary: "copy a starter workflow, or a role's prompt, into .jidoka/ for editing",
    options: { "--force": "replace a copy that differs" },
    examples: ["eject change", "eject reviewer"],
    load: async () => (await import("../actions/init.js")).eject,
  },
  {
    usage: "doctor",
    summary: "check git, the sandbox, agent CLIs, logins and this repository's checks",
    load: async () => (await import("../actions/doctor.js")).doctor,
  },
  {
    usage: "sandbox <action>",
    summary: "`sandbox build` makes the image of the container sandbox",
    options: { "--from <image>": "a Debian or Ubuntu image to build on, in place of Node's" },
    examples: ["sandbox build"],
    load: async () => (await import("../actions/sandbox.js")).sandbox,
  },
];
