import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { testFactory } from "../support/factory.js";
import { runnerEnv } from "../support/runners.js";

/** A factory that has the real runners, and installs nothing. */
export const factoryOf = (files, config, agents = {}) =>
  testFactory({ files, agents, config: { setup: "true", ...config }, env: runnerEnv() });

/** A repository whose first commit holds `files`. `check` runs `jidoka check` on a commit that holds other files. */
export function repositoryOf(files, config) {
  const factory = factoryOf(files, config);
  const base = factory.git("rev-parse", "HEAD");
  async function check(next) {
    factory.git("checkout", "-q", "--detach", base);
    factory.commit({ ...Object.fromEntries(Object.keys(files).map((path) => [path, null])), ...next });
    const result = await factory.jidoka("check", "--base", base);
    if (result.error) throw new Error(result.error.message);
    const messages = (blocking) =>
      result.findings.filter((each) => each.blocking === blocking).map((each) => each.message);
    const { logs } = await factory.jidoka("logs", result.run);
    const paths = logs
      .filter(({ folder }) => existsSync(folder))
      .flatMap(({ folder }) => readdirSync(folder).map((name) => join(folder, name)));
    const texts = paths
      .filter((path) => path.endsWith(".log"))
      .map((path) => [basename(path, ".log"), readFileSync(path, "utf8")]);
    /** `logs` has the output of each run of a check, by its name. */
    return { ...result, blocking: messages(true), notes: messages(false), logs: Object.fromEntries(texts) };
  }
  return { ...factory, check };
}
