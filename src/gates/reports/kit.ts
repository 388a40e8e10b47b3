import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CheckSettings } from "../../core/settings.js";
import { findProgram } from "../../system/files.js";
import { packageFile } from "../../system/package.js";
import type { TestResult } from "./report.js";
import { selectionOf } from "./selection.js";
import { filesBelow } from "./untrusted-files.js";

const SHIMMED = ["node", "go", "cargo", "mvn", "gradle", "pytest", "python", "python3", "uv", "poetry", "pdm"];
const GRADLE_FILES = ["gradlew", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];

/** A task that is replayed from a cache starts no runner. */
const NO_TASK_CACHES = { TURBO_FORCE: "true", NX_SKIP_NX_CACHE: "true", NX_DAEMON: "false" };

/** One folder, as jidoka sees it and as the check does. */
export interface SharedFolder {
  host: string;
  seen: string;
}

export interface ReportRequest {
  check: Pick<CheckSettings, "run" | "cwd" | "env" | "report">;
  workspace: SharedFolder;
  /** Not there yet, and writable by the check. */
  kit: SharedFolder;
  /** Says which programs exist, so that the check finds no shim for one that does not. Unknown for a container. */
  hostEnv: NodeJS.ProcessEnv | undefined;
  /** Runs these tests and as few others as the runner allows. The exit code then means nothing. */
  only?: TestResult[] | undefined;
}

function buildsWith({ check, workspace }: ReportRequest, command: RegExp, files: string[]): boolean {
  const has = (file: string) => [".", check.cwd ?? "."].some((cwd) => existsSync(join(workspace.host, cwd, file)));
  return command.test(check.run) || files.some(has);
}

/**
 * Copies the reporters to where the check can load them, and returns its command with them put in its way.
 * Each reporter finds the output folder from its own path.
 */
export function installKit(request: ReportRequest): { run: string; env: Record<string, string> } {
  const { check, kit, workspace, hostEnv, only } = request;
  const write = (path: string, content: string | Uint8Array) =>
    writeFileSync(join(kit.host, path), content, { mode: 0o755 });
  const source = packageFile("assets/reporters");
  const files = filesBelow(source, ".");
  for (const folder of new Set(["out", "only", ...files.map((path) => dirname(path))]))
    mkdirSync(join(kit.host, folder), { recursive: true });
  for (const path of files) write(path, readFileSync(join(source, path)));
  for (const name of SHIMMED) {
    if (!hostEnv || findProgram(name, hostEnv)) symlinkSync("jidoka-shim", join(kit.host, "bin", name));
  }
  // No shim stands before ./gradlew and ./mvnw.
  if (buildsWith(request, /gradle/, GRADLE_FILES)) write("gradle-build", "");
  if (buildsWith(request, /mvn/, ["pom.xml"])) write("out/jvm", "");
  for (const [name, text] of Object.entries(only ? selectionOf(only, workspace.seen) : {})) write(`only/${name}`, text);
  return {
    run: `. "$JIDOKA_REPORTS/start.sh"; ${check.run}`,
    env: { ...NO_TASK_CACHES, ...check.env, JIDOKA_REPORTS: kit.seen },
  };
}
