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

/** One folder, as jidoka sees it and as the check does. */
export interface SharedFolder {
  host: string;
  seen: string;
}

export interface ReportRequest {
  check: Pick<CheckSettings, "run" | "cwd" | "env" | "report">;
  workspace: SharedFolder;
  /** New and empty, and writable by the check. */
  kit: SharedFolder;
  /** Says which programs exist, so that the check finds no shim for one that does not. */
  hostEnv: NodeJS.ProcessEnv;
  /** Runs these tests and as few others as the runner allows. The exit code then means nothing. */
  only?: TestResult[] | undefined;
}

/** Copies the reporters to where the check can load them. Each finds its output folder from its own path. */
export function installKit({ kit, workspace, hostEnv, only }: ReportRequest): void {
  const write = (path: string, content: string | Uint8Array) => {
    mkdirSync(dirname(join(kit.host, path)), { recursive: true });
    writeFileSync(join(kit.host, path), content, { mode: 0o755 });
  };
  const source = packageFile("assets/reporters");
  for (const path of filesBelow(source, ".")) write(path, readFileSync(join(source, path)));
  mkdirSync(join(kit.host, "out"));
  for (const name of SHIMMED) {
    if (findProgram(name, hostEnv)) symlinkSync("jidoka-shim", join(kit.host, "bin", name));
  }
  if (!only) return;
  for (const [name, text] of Object.entries(selectionOf(only, workspace.seen).files)) write(`only/${name}`, text);
}

function buildsWith({ check, workspace }: ReportRequest, command: RegExp, files: string[]): boolean {
  const has = (file: string) => [".", check.cwd ?? "."].some((cwd) => existsSync(join(workspace.host, cwd, file)));
  return command.test(check.run) || files.some(has);
}

/** The check's command with the reporters put in its way. The shell extends the variables, as only it knows them. */
export function commandWithKit(request: ReportRequest): { argv: string[]; env: Record<string, string> } {
  const { check, kit, workspace, only } = request;
  const prefix = [
    'export PATH="$JIDOKA_REPORTS/bin:$PATH" PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$JIDOKA_REPORTS/python"',
    'export NODE_OPTIONS="--require \\"$JIDOKA_REPORTS/node/preload.cjs\\"${NODE_OPTIONS:+ $NODE_OPTIONS}"',
    buildsWith(request, /gradle/, GRADLE_FILES) && '. "$JIDOKA_REPORTS/bin/jidoka-gradle-init"',
    buildsWith(request, /mvn/, ["pom.xml"]) && ': >"$JIDOKA_REPORTS/out/jvm"',
  ];
  const maven = only && `${check.env.MAVEN_OPTS ?? ""} ${selectionOf(only, workspace.seen).maven}`;
  return {
    argv: ["sh", "-c", [...prefix.filter(Boolean), check.run].join("; ")],
    env: {
      // A task that is replayed from a cache runs no runner.
      TURBO_FORCE: "true",
      NX_SKIP_NX_CACHE: "true",
      NX_DAEMON: "false",
      ...check.env,
      JIDOKA_REPORTS: kit.seen,
      ...(maven && { MAVEN_OPTS: maven }),
    },
  };
}
