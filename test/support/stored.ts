import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { digest } from "../../src/core/hash.js";
import { testFactory } from "./factory.js";
import { writeFiles } from "./scratch.js";

const STORED = join(import.meta.dirname, "../fixtures/stored");

/** Each released format, such as "format-1". scripts/store-home.mjs makes them. */
export const STORED_FORMATS = readdirSync(STORED);

/**
 * A `testFactory` whose home and repository are as a release left them, not yet opened by this version.
 * `shown` lists what that release printed with --json, as `{ args, printed }`.
 * `runTitled` gives the id of the run whose title starts so.
 */
export function storedFactory(format, options = {}) {
  const factory = testFactory({ ...options, files: false });
  // A home names a repository by its place.
  const repository = digest(join(factory.repo, ".git"), 12);
  const read = (name) =>
    readFileSync(join(STORED, format, name), "utf8")
      .replaceAll("@ROOT@", factory.root)
      .replaceAll("@REPOSITORY@", repository);

  factory.git("fetch", "-q", "--update-head-ok", join(STORED, format, "repository.bundle"), "refs/*:refs/*");
  factory.git("reset", "-q", "--hard");
  writeFiles(factory.state, JSON.parse(read("home.json")));
  const ledger = new Database(join(factory.state, "ledger.db"));
  ledger.exec(`begin; ${read("ledger.sql")} commit`);
  ledger.close();

  const shown = JSON.parse(read("shown.json"));
  const { runs } = shown.find(({ args }) => args[0] === "status").printed;
  const runTitled = (start) => runs.find(({ title }) => title.startsWith(start)).run;
  return Object.assign(factory, { shown, runTitled });
}
