/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// Jest. Listening to its runner leaves the user's reporters as they are, and also works under react-scripts and Nx.
const { messageOf, namePattern, startReport, succeedIfLimited, wantsFile } = require("./report.cjs");

const statusOf = ({ status, failing }) =>
  status === "failed" || (status === "passed" && !failing) ? status : "skipped";

module.exports = (TestRunner) => {
  const { runTests } = TestRunner.prototype;
  succeedIfLimited();
  TestRunner.prototype.runTests = async function (allFiles, ...rest) {
    const report = startReport("jest");
    const files = allFiles.filter(({ path }) => wantsFile(path));
    const testNamePattern = namePattern(files.map(({ path }) => path));
    if (testNamePattern) this._globalConfig = { ...this._globalConfig, testNamePattern };
    this.on("test-file-failure", ([{ path }, error]) => report.test(path, [], "failed", messageOf(error)));
    this.on("test-file-success", ([{ path }, { testResults, testExecError }]) => {
      if (testExecError) report.test(path, [], "failed", messageOf(testExecError));
      for (const test of testResults) {
        report.test(path, [...test.ancestorTitles, test.title], statusOf(test), test.failureMessages.join("\n"));
      }
    });
    await runTests.call(this, files, ...rest);
    report.finish();
  };
};
