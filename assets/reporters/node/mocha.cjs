/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// Mocha. In parallel mode each worker has a runner of its own, and so writes its own report.
const { limited, messageOf, startReport, succeedIfLimited, wantsTest } = require("./report.cjs");

/** A hook's failure is its suite's. */
const pathOf = (test) => (test.type === "hook" ? test.parent : test).titlePath();

function dropUnwantedTests(suite) {
  suite.tests = suite.tests.filter((test) => wantsTest(test.file, test.titlePath()));
  suite.suites.forEach(dropUnwantedTests);
}

module.exports = (Runner) => {
  const { run } = Runner.prototype;
  succeedIfLimited();
  Runner.prototype.run = function (...values) {
    const report = startReport("mocha");
    const record = (status) => (test, error) =>
      report.test(test.file ?? test.parent?.file, pathOf(test), status, error && messageOf(error));
    if (limited) dropUnwantedTests(this.suite);
    this.on("pass", record("passed"));
    this.on("fail", record("failed"));
    this.on("pending", record("skipped"));
    this.prependOnceListener("end", report.finish);
    return run.apply(this, values);
  };
};
