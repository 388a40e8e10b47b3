/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// Vitest. `--reporter` would displace the configured reporters, so this listens where Vitest calls them.
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { messageOf, namePattern, startReport, succeedIfLimited, wantsFile } = require("./report.cjs");

const STATUSES = { pass: "passed", fail: "failed" };
const fileOf = (specification) => specification.moduleId ?? specification[1];

function record(report, file, task, path) {
  const errors = task.result?.errors ?? [];
  const message = errors.map((error) => [messageOf(error), error.diff].filter(Boolean).join("\n")).join("\n");
  if (task.type !== "suite") {
    const status = STATUSES[task.result?.state] ?? "skipped";
    return report.test(file, path, task.fails && status === "passed" ? "skipped" : status, message);
  }
  if (errors.length > 0) report.test(file, path, "failed", message);
  for (const child of task.tasks) record(report, file, child, [...path, child.name]);
}

globalThis[Symbol.for("jidoka.vitest")] = (Vitest) => {
  const { runFiles, report: tellReporters } = Vitest.prototype;
  let report;
  succeedIfLimited();
  Vitest.prototype.runFiles = function (specifications, ...rest) {
    report = startReport("vitest");
    const wanted = specifications.filter((each) => wantsFile(fileOf(each)));
    const pattern = namePattern(wanted.map(fileOf));
    if (pattern) this.configOverride.testNamePattern = new RegExp(pattern);
    return runFiles.call(this, wanted, ...rest);
  };
  Vitest.prototype.report = function (event, ...values) {
    if (report && (event === "onTestRunEnd" || event === "onFinished")) {
      for (const file of this.state.getFiles()) record(report, file.filepath, file, []);
      report.finish();
      report = undefined;
    }
    return tellReporters.call(this, event, ...values);
  };
};

Module.register(pathToFileURL(`${__dirname}/vitest-loader.mjs`));
