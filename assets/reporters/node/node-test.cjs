/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// node:test. A reporter flag would displace the user's own, so this listens to the event stream of each test process.
const { basename, resolve } = require("node:path");
const { Readable, Stream } = require("node:stream");

const entry = process.argv[1];
const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
const NAMED_AS_TEST = /[._-](test|spec)\.|^test-/;

function skipUnwantedTests({ wantsTest }, fileOf) {
  const pathOf = (test) => (test.parent ? [...pathOf(test.parent), test.name] : []);
  function runInAsyncScope(body, ...rest) {
    const wanted = this.constructor.name !== "Test" || body !== this.fn || wantsTest(fileOf(this.loc), pathOf(this));
    if (wanted) return Object.getPrototypeOf(this).runInAsyncScope.call(this, body, ...rest);
    this.skip();
    const done = rest.at(-1);
    return typeof done === "function" ? void done() : undefined;
  }
  const init = (_id, type, _trigger, resource) => type === "Test" && Object.assign(resource, { runInAsyncScope });
  require("node:async_hooks").createHook({ init }).enable();
}

function listen() {
  const shared = require("./report.cjs");
  const real = entry && require("node:fs").existsSync(entry) ? require("node:fs").realpathSync(entry) : entry;
  if (isChild && !shared.wantsFile(real)) process.exit(0);
  const fileOf = (place) =>
    isChild || !place?.file
      ? real
      : place.file.startsWith("file:")
        ? require("node:url").fileURLToPath(place.file)
        : place.file;
  const report = shared.startReport("node:test", isChild ? real : process.cwd());
  const path = [];
  let [tests, failures, ended, crash] = [0, 0, false, undefined];

  if (shared.limited) skipUnwantedTests(shared, fileOf);
  process.on("uncaughtExceptionMonitor", (error) => (crash ??= shared.messageOf(error)));
  process.once("beforeExit", () => (ended ||= tests === 0));
  process.on("exit", (code) => {
    // As for `node --test`, a file that cannot load is a failed test, and a script of plain assertions is one test.
    if (code !== 0 && failures === 0) report.test(real, [], "failed", crash ?? `The process exited with ${code}.`);
    else if (tests === 0 && ended && NAMED_AS_TEST.test(basename(real ?? ""))) report.test(real, [], "passed");
    if (ended || (tests === 0 && crash)) report.finish();
  });
  shared.succeedIfLimited();

  return (type, data) => {
    if (type === "test:start") path.splice(data.nesting, Infinity, data.name);
    if (type === "test:plan" && data.nesting === 0) ended = true;
    if (type !== "test:pass" && type !== "test:fail") return;
    const { error, type: kind } = data.details;
    if (kind === "suite" && (!error || error.failureType === "subtestsFailed")) return;
    const skipped = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const status = skipped ? "skipped" : error ? "failed" : "passed";
    tests += 1;
    if (status === "failed") failures += 1;
    const message = error && shared.messageOf(error.cause ?? error);
    report.test(fileOf(data), [...path.slice(0, data.nesting), data.name], status, message);
  };
}

/** The process that starts one child for each file repeats their events, beginning with a test named for a file. */
const startsChildren = (data) => resolve(data.name) === data.file;

let hear = isChild ? listen() : undefined;
Readable.prototype.emit = function (type, ...values) {
  if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
    if (!hear && values[0].name !== undefined) hear = startsChildren(values[0]) ? () => {} : listen();
    hear?.(type, values[0]);
  }
  return Stream.prototype.emit.call(this, type, ...values);
};
