import { lstatSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { codeOf, messageOf } from "../../core/errors.js";
import { installKit, type ReportRequest } from "./kit.js";
import { type Format, reportParser } from "./read.js";
import { addUp, gap, type TestReport } from "./report.js";
import { boundedReader, filesBelow } from "./untrusted-files.js";

const JVM_REPORT = /(^|\/)(surefire-reports|failsafe-reports|test-results\/.+)\/TEST-[^/]+\.xml$/;
const LOOKS_LIKE_TAP = /^(?:TAP version \d+\r?$|1\.\.\d+\s*(?:#|$)|(?:not )?ok \d+(?: |\r?$))/m;

export interface Reporting {
  /** A shell command. */
  run: string;
  env: Record<string, string>;
  /** Call it once the command has ended. Undefined if nothing reported. */
  collect(stdout: string): Promise<TestReport | undefined>;
}

const changedAt = (path: string): bigint => lstatSync(path, { bigint: true, throwIfNoEntry: false })?.ctimeNs ?? 0n;

async function filesOfSetting({ check, workspace }: ReportRequest): Promise<string[]> {
  if (!check.report) return [];
  const { default: picomatch } = await import("picomatch");
  const pattern = join(check.cwd ?? ".", check.report);
  const { isGlob, base } = picomatch.scan(pattern);
  if (pattern.startsWith("../")) return [];
  if (!isGlob) return [pattern];
  const matches = picomatch(pattern, { dot: true });
  return filesBelow(workspace.host, base).filter((path) => matches(path));
}

const ownFormat = (path: string): Format =>
  path.startsWith("out/go-") ? "go" : path.startsWith("out/cargo-") ? "cargo" : "lines";

const unreadable = (name: string, error: unknown) =>
  gap(`${name} cannot be read: ${codeOf(error) ?? messageOf(error)}`);

/** Prepares one run of a check so that its test runners report, with no help from the project. */
export async function prepareReporting({ kit: folder, ...rest }: ReportRequest): Promise<Reporting> {
  // Coverage tools leave out what lies in a folder of this name.
  const request = {
    ...rest,
    kit: { host: join(folder.host, "node_modules"), seen: join(folder.seen, "node_modules") },
  };
  const { check, workspace, kit } = request;
  const command = installKit(request);
  // A report that was committed, or left by an earlier step, proves nothing.
  const startedAt = changedAt(join(kit.host, "out"));
  const stampOf = (path: string) => changedAt(join(workspace.host, path));
  const stale = new Map((await filesOfSetting(request)).map((path) => [path, stampOf(path)]));

  const read = boundedReader();
  const parse = reportParser((path) => (isAbsolute(path) ? relative(workspace.seen, path) || "." : path));
  async function parseEach(folder: string, paths: string[], formatOf: (path: string) => Format): Promise<TestReport[]> {
    const reports = [];
    for (const path of paths.sort()) {
      try {
        reports.push(await parse(formatOf(path), read(folder, path), path));
      } catch (error) {
        reports.push(unreadable(folder === kit.host ? "a runner's report" : path, error));
      }
    }
    return reports;
  }

  async function ofSetting(): Promise<TestReport[]> {
    const fresh = (await filesOfSetting(request)).filter((path) => stampOf(path) !== (stale.get(path) ?? 0n));
    return parseEach(workspace.host, fresh, () => "standard");
  }

  async function ofKnownRunners(): Promise<TestReport[]> {
    const written = filesBelow(kit.host, "out");
    const own = written.filter((path) => path !== "out/jvm");
    const xml = own.length === written.length ? [] : filesBelow(workspace.host, ".");
    const fresh = xml.filter((path) => JVM_REPORT.test(path) && stampOf(path) > startedAt);
    return [...(await parseEach(kit.host, own, ownFormat)), ...(await parseEach(workspace.host, fresh, () => "jvm"))];
  }

  return {
    ...command,
    async collect(stdout) {
      const reports = await (check.report ? ofSetting() : ofKnownRunners());
      if (reports.length > 0) return addUp(reports);
      if (check.report || !LOOKS_LIKE_TAP.test(stdout)) return undefined;
      return parse("tap", stdout, "the output").catch((error: unknown) => unreadable("the TAP in the output", error));
    },
  };
}
