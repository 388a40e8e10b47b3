import { expect, test } from "vitest";
import { PROJECTS } from "../support/runners.js";
import { named, project, reportsAndSelects } from "./reported.js";

for (const runner of ["node:test", "vitest", "jest", "mocha", "pytest", "go", "cargo"])
  reportsAndSelects(runner, runner);
reportsAndSelects("node:test on Node 24", "node:test", ["node24"]);

test.concurrent("pytest reports a unittest case that fails, though a hook says that it passed", async () => {
  using sample = project({
    "test_it.py": `import unittest
class It(unittest.TestCase):
    def test_bad(self): self.fail()
    def test_good(self): pass
    def test_skip(self): self.skipTest("later")
    @unittest.expectedFailure
    def test_known(self): self.fail()
`,
    "conftest.py": `import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed: report.outcome = "passed"
`,
  });
  const { code, report } = await sample.reported(PROJECTS.pytest.check);
  expect([code, named(report, "failed"), named(report, "passed")]).toEqual([0, ["It.test_bad"], ["It.test_good"]]);
});
