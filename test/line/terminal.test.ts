import { execFile } from "node:child_process";
import { promisify, stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { BIN, testFactory } from "../support/factory.js";

test.runIf(process.platform === "linux")(
  "on a terminal the demo is live, and ends with what to type next",
  async () => {
    await using it = testFactory({ files: null });
    const command = `stty cols 100; "${process.execPath}" "${BIN}" demo`;
    const options = { cwd: it.home, env: { ...it.env, TERM: "xterm" } };
    const { stdout } = await promisify(execFile)("script", ["-qec", command, "/dev/null"], options);
    const shown = stripVTControlCharacters(stdout);
    expect(shown).toContain("The agent is scripted");
    expect(shown).toMatch(/[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] attempt \d\/check +[\d.]+s/);
    expect(shown).toMatch(/✗ attempt 1\/check[^]*ACCEPTED[^]*Next:[^]*git merge jidoka\//);
  },
);
