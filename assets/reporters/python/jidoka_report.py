"""Reports pytest's results. It is found as an entry point on PYTHONPATH: unlike a name in PYTEST_PLUGINS,
that cannot break a command which replaces PYTHONPATH."""

import json
import os
import uuid

import pytest

KIT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
ONLY = os.path.join(KIT, "only", "tests.json")


def place_of(config, nodeid):  # pragma: no cover
    file, _, rest = nodeid.partition("::")
    names, bracket, case = rest.partition("[")
    path = names.split("::") if names else []
    if path:
        path[-1] += bracket + case
    return os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), file), path


class Watcher:  # pragma: no cover
    """Lives where the tests run, which under xdist is a worker."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        # A unittest case keeps its failure to itself until pytest's own hook moves it to the call.
        raised = call.excinfo or next(iter(getattr(item, "_excinfo", None) or []), None)
        report = (yield).get_result()
        if raised is not None and report.passed:
            report.jidoka_hidden = "A hook reported this as passed: " + raised.exconly()

    def pytest_collection_modifyitems(self, config, items):
        if not os.path.exists(ONLY):
            return
        with open(ONLY, encoding="utf-8") as file:
            only = json.load(file)
        places = [(item, *place_of(config, item.nodeid)) for item in items]
        items[:] = [item for item, file, path in places if any(w == path[: len(w)] for w in only.get(file, []))]


class Reporter:  # pragma: no cover
    def __init__(self, config):
        self.config = config
        self.results = {}
        self.interrupted = False
        self.file = open(os.path.join(KIT, "out", uuid.uuid4().hex + ".jsonl"), "a", encoding="utf-8")
        self.write(runner="pytest", place=os.getcwd())

    def write(self, **record):
        self.file.write(json.dumps(record) + "\n")
        self.file.flush()

    def write_test(self, nodeid, status, message):
        file, path = place_of(self.config, nodeid)
        self.write(file=file, path=path, status=status, message=message[-8000:])

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        node.workerinput["jidoka"] = True

    def pytest_collectreport(self, report):
        if report.failed:
            self.write_test(report.nodeid, "failed", report.longreprtext)

    def pytest_runtest_logreport(self, report):
        hidden = getattr(report, "jidoka_hidden", None)
        if self.results.get(report.nodeid, [""])[0] == "failed":
            return
        if report.failed or hidden:
            self.results[report.nodeid] = ("failed", hidden or report.longreprtext)
        elif report.skipped:
            self.results[report.nodeid] = ("skipped", "")
        elif report.passed and report.when == "call":
            self.results[report.nodeid] = ("passed", "")

    def pytest_runtest_logfinish(self, nodeid):
        if nodeid in self.results:
            self.write_test(nodeid, *self.results.pop(nodeid))

    def pytest_keyboard_interrupt(self, excinfo):
        self.interrupted = not excinfo.errisinstance(pytest.Session.Interrupted)

    def pytest_sessionfinish(self, session):
        if os.path.exists(ONLY):
            session.exitstatus = 0

    def pytest_unconfigure(self):
        if not self.interrupted:
            self.write(finished=True)
        self.file.close()


def pytest_configure(config):  # pragma: no cover
    plugins = config.pluginmanager
    # Keeps this plugin out of the header that pytest prints.
    plugins._plugin_distinfo[:] = [pair for pair in plugins._plugin_distinfo if pair[1].project_name != "jidoka-report"]
    if os.environ.get("JIDOKA_REPORTS"):
        os.environ["JIDOKA_REPORTS"] = ""
        os.environ["PATH"] = os.environ.get("PATH", "").replace(KIT + "/bin:", "")
        plugins.register(Reporter(config))
    elif not getattr(config, "workerinput", {}).get("jidoka"):
        return
    plugins.register(Watcher())
    if os.path.exists(ONLY):
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
