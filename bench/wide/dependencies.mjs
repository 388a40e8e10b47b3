// How long a workflow waits for a workspace and its first command, with a repository's dependencies and without.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { realSite } from "./parts.mjs";
import { writeFiles } from "./site.mjs";

const WORKSPACES = 12;

const WORKFLOW = `import { defineWorkflow } from "jidoka";
export default defineWorkflow(async (run) => {
  const times = [];
  for (let at = 0; at < ${WORKSPACES}; at++) {
    const time = await run.code("open", async ({ exec }) => {
      const began = performance.now();
      await exec("true");
      return performance.now() - began;
    });
    times.push(time);
  }
  return run.finish({ accepted: true, reason: times.join(" ") });
});
`;

const bwrap = () => execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();

/** Programs that stand before the system's own, to leave jidoka one way to its dependencies. */
const WAYS = {
  "no dependencies": () => ({}),
  "this system's best way": () => ({}),
  "without unshare": () => ({ unshare: "exit 1" }),
  "without overlays": () => ({
    unshare: "exit 1",
    bwrap: `case "$*" in *--overlay*) exit 1 ;; esac; exec ${bwrap()} "$@"`,
  }),
};

export async function timeDependencies(real, median, under) {
  const site = realSite(real);
  const times = async () => (await site.jidoka("run", "-w", "open", "Open")).reason.match(/[\d.]+/g).map(Number);
  const row = (name, cells) => console.log(name.padEnd(28) + cells.map((cell) => cell.padStart(20)).join(""));
  try {
    writeFiles(site.repo, { ".jidoka/workflows/open.ts": WORKFLOW });
    await times();
    site.under = under;
    const sh = (script) => execFileSync("sh", ["-c", script], { cwd: site.state, encoding: "utf8" }).trim();
    console.log(`\ndependencies: ${sh("find repositories/*/dependencies -type f | wc -l")} files; ms of wall time`);
    row("", ["a new workspace", "a process's first", "each later one"]);
    for (const [name, programs] of Object.entries(WAYS)) {
      site.configure({ setup: name === "no dependencies" ? false : real.setup });
      rmSync(join(site.root, "bin"), { recursive: true, force: true });
      for (const [program, script] of Object.entries(programs())) {
        writeFiles(site.root, { [`bin/${program}`]: `#!/bin/sh\n${script}\n` });
        chmodSync(join(site.root, "bin", program), 0o755);
      }
      sh("rm -rf repositories/*/slots");
      const [[cold], ...warm] = [await times(), await times(), await times(), await times()];
      const figures = [cold, median(warm.map(([first]) => first)), median(warm.flatMap((each) => each.slice(1)))];
      row(
        name,
        figures.map((figure) => figure.toFixed(0)),
      );
    }
  } finally {
    await site.remove();
  }
}
