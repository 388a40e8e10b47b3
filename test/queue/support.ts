import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { testFactory, until } from "../support/factory.js";

/** The builder runs the shell text after `DO:` in its task, or after `MEND:` in a revision, and joins conflicts. */
const BUILDER = `
if grep -q '^<<<<<<<' value.txt; then grep -v '^[<=>]' value.txt > joined; mv joined value.txt
elif mend=$(printf %s "$prompt" | sed -n 's/.*MEND: //p' | head -1) && [ -n "$mend" ]; then eval "$mend"
else eval "$(printf %s "$prompt" | sed -n 's/^DO: //p' | head -1)"; fi
built`;

/** The check fails where `left` and `right` are both there. */
const FILES = { "value.txt": "start\n", "check.sh": "! ls left right\n" };

/**
 * A factory whose check writes a line for each of its executions, and stands still while it is told to. It has no
 * sandbox, so that the check can reach those files.
 */
export function queueFactory({ files = FILES, check = "sh check.sh", agents = {} } = {}) {
  const factory = testFactory({ files: false, agents: { builder: BUILDER, ...agents } });
  const [tally, pause, paused] = ["tally", "pause", "paused"].map((name) => join(factory.root, name));
  const run = `echo >> ${tally}; while test -e ${pause}; do touch ${paused}; sleep 0.05; done; ${check}`;
  const config = factory.configText({ checks: { test: run }, sandbox: { type: "none" } });
  factory.commit({ ".jidoka/config.yaml": config, ...files }, "Start");
  writeFileSync(tally, "");
  return Object.assign(factory, {
    async change(script, ...flags) {
      const result = await factory.run(`Change\n\nDO: ${script}`, ...flags);
      expect(result, result.stderr).toMatchObject({ status: "accepted" });
      return result;
    },
    /** How often the check has run since this was last asked. */
    executions() {
      const { length } = readFileSync(tally, "utf8");
      writeFileSync(tally, "");
      return length;
    },
    startLanding: (changes, into = "main") =>
      factory.start(["land", "--json", ...changes.map((each) => each.run), "--into", into]),
    async land(changes, into) {
      const { code, json, stderr } = await factory.startLanding(changes, into).done;
      return { ...json, code, stderr, states: json.changes?.map(({ state }) => state) };
    },
    /** Starts a landing, and returns when its check is under way. The check ends after `goOn`. */
    async landUntilChecking(changes, into) {
      writeFileSync(pause, "");
      const landing = factory.startLanding(changes, into);
      await until(() => existsSync(paused) || landing.child.exitCode !== null);
      return { ...landing, goOn: () => [pause, paused].forEach((file) => rmSync(file)) };
    },
    filesOn: (ref) => factory.git("ls-tree", "--name-only", ref).split("\n"),
    /** Every commit that the branch has pointed at, oldest first. */
    tipsOf: (branch) => factory.git("reflog", "--format=%H", branch, "--").split("\n").reverse(),
  });
}
