import type { CommandSpec } from "../command.js";

export const OWNING: CommandSpec[] = [
  {
    usage: "demo",
    summary: "take a sample bug through the whole line, with no account",
    options: { "--provider <name>": "use your own agent CLI, such as claude, and not the script" },
    load: async () => (await import("../actions/demo.js")).demo,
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
