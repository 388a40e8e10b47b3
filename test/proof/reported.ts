import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareReporting } from "../../src/gates/reports/collect.js";
import { labelOf } from "../../src/gates/reports/report.js";
import { PROJECTS, runnerEnv } from "../support/runners.js";
import { scratch, writeFiles } from "../support/scratch.js";

const execute = ([program, ...args], cwd, env) =>
  new Promise((resolve) => {
    execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });

/** A folder of files, whose commands run with the reporters or without. Its path has a space in it. */
export function project(files, tools = []) {
  const folder = scratch();
  const workspace = join(folder.path, "my project");
  const home = join(folder.path, "home");
  const hostEnv = { ...runnerEnv(...tools), HOME: home, GRADLE_USER_HOME: join(home, ".gradle") };
  mkdirSync(home);
  mkdirSync(workspace);
  writeFiles(workspace, files);
  return {
    ...folder,
    workspace,
    plain: (run) => execute(["sh", "-c", run], workspace, hostEnv),
    async reported(run, { only, ...settings } = {}) {
      const kit = mkdtempSync(join(folder.path, "the kit-"));
      const reporting = await prepareReporting({
        check: { run, env: {}, ...settings },
        workspace: { host: workspace, seen: workspace },
        kit: { host: kit, seen: kit },
        hostEnv,
        only,
      });
      const ran = await execute(["sh", "-c", reporting.run], workspace, { ...hostEnv, ...reporting.env });
      return { ...ran, report: await reporting.collect(ran.stdout) };
    },
  };
}

export const named = (report, status) =>
  report.tests
    .filter((each) => each.status === status)
    .map(labelOf)
    .sort();

/** What every runner must do. */
export function reportsAndSelects(title, runner, tools = [], check = PROJECTS[runner].check) {
  test.concurrent(`${title} reports each test, and can run one alone`, async () => {
    const { files, bug, failing, passing } = PROJECTS[runner];
    using sample = project({ ...files, ...bug }, tools);
    const { code, report, stdout, stderr } = await sample.reported(check);
    expect(report?.gaps, stdout + stderr).toEqual([]);
    expect(code).not.toBe(0);
    expect(named(report, "passed")).toEqual(passing.toSorted());
    expect(named(report, "skipped")).toEqual([expect.stringMatching(/rounds/i)]);
    expect(named(report, "failed")).toEqual([failing]);
    const only = report.tests.filter((each) => each.status === "failed");
    expect(only[0].message).toMatch(/exception|throw|raise|error|None/i);

    const alone = await sample.reported(check, { only });
    expect(
      alone.report?.tests.filter((each) => each.status !== "skipped"),
      alone.stdout + alone.stderr,
    ).toEqual([{ ...only[0], message: expect.any(String) }]);
  });
}
