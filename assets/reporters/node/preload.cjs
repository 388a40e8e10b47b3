/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// Loaded into every Node.js process of a check. It waits for a test runner to show itself, and otherwise does nothing.
const Module = require("node:module");

// Turbo's strict mode passes on NODE_OPTIONS and PATH but drops the rest. An empty value means "inside a test".
if (process.env.JIDOKA_REPORTS === undefined) {
  const kit = require("node:path").dirname(__dirname);
  process.env.JIDOKA_REPORTS = kit;
  process.env.PYTHONPATH = [process.env.PYTHONPATH, `${kit}/python`].filter(Boolean).join(":");
}

if (process.env.JIDOKA_REPORTS) {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.call(this, file);
    if (file.endsWith("/jest-runner/build/index.js")) require("./jest.cjs")(this.exports.default ?? this.exports);
    if (/\/mocha\/lib\/runner\.c?js$/.test(file)) require("./mocha.cjs")(this.exports.Runner ?? this.exports);
    return result;
  };
  if (/\/vitest(\.mjs|\/dist\/cli\.js)?$/.test(process.argv[1] ?? "")) require("./vitest.cjs");
  else require("./node-test.cjs");
}
