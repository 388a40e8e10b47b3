import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { until } from "../support/factory.js";

/** The shell command with which a scripted builder claims these files. */
export const claim = (...files) => `say '"changedFiles":${JSON.stringify(files)}'`;

const inside = (folder) => (existsSync(folder) ? readdirSync(folder).sort() : []).map((name) => join(folder, name));

export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => lstatSync(path).isFile());

/** A hash of every file of the user's checkout and `.git`, but for what jidoka may add. */
export function fingerprint(repo) {
  const added = /\/\.git\/(objects|(logs\/)?refs\/(heads\/)?jidoka)\//;
  const hash = (path) => createHash("sha1").update(readFileSync(path)).digest("hex");
  return Object.fromEntries(filesUnder(repo).flatMap((path) => (added.test(path) ? [] : [[path, hash(path)]])));
}

/** All that agents and commands have logged in a home, in the order of the phases. */
export const logged = ({ state }, name = ".log") =>
  inside(join(state, "runs"))
    .flatMap((run) => inside(join(run, "phases")))
    .flatMap(inside)
    .filter((path) => path.endsWith(name))
    .map((path) => readFileSync(path, "utf8"))
    .join("");

export const untilLogged = (factory, text, times = 1) => until(() => logged(factory).split(text).length > times);

export const untilNoProcess = (factory) => until(() => factory.processes().length === 0, 20_000);

export const latestRun = async (factory) => (await factory.jidoka("status")).runs[0];

/** Fails with the whole result, which says why. */
export function accepted(result) {
  expect(result, JSON.stringify(result, null, 1)).toMatchObject({ status: "accepted", code: 0 });
  return result;
}

/** Expects a pass with no second attempt and no correction. */
export function acceptedAtOnce(result) {
  expect(accepted(result).cost.agentCalls, result.stderr).toBe(2);
  return result;
}

export const changedOn = (factory, { base, commit }) =>
  factory.git("diff", "--name-only", "--no-renames", "-z", base, commit).split("\0").filter(Boolean);

export const ONE_ATTEMPT = { limits: { attempts: 1 } };
