import { parseRecord, string } from "../core/json.js";

/** The text of a repository's file, or undefined if it has none. */
export type ReadFile = (path: string) => Promise<string | undefined>;

/** The evident commands of one ecosystem. */
export interface Toolchain {
  name: string;
  setup?: string;
  test?: string;
  /** Matches a command that needs this setup. */
  usedBy: RegExp;
}

type Detector = (read: ReadFile) => Promise<Toolchain | undefined>;

async function firstOf(read: ReadFile, paths: string[]): Promise<string | undefined> {
  const texts = await Promise.all(paths.map(read));
  return paths.find((_, index) => texts[index] !== undefined);
}

export interface PackageManifest {
  scripts?: Record<string, string>;
  [field: string]: unknown;
}

/** A broken manifest has no fields; the package manager will say what is wrong with it. */
export const parseManifest = (text = ""): PackageManifest => parseRecord(text) ?? {};

const NODE_INSTALLS: Record<string, string> = {
  "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
  "yarn.lock": "yarn install --frozen-lockfile",
  "bun.lock": "bun install --frozen-lockfile",
  "package-lock.json": "npm ci",
};

const node: Detector = async (read) => {
  const text = await read("package.json");
  if (text === undefined) return undefined;
  const lockfile = await firstOf(read, Object.keys(NODE_INSTALLS));
  const install = NODE_INSTALLS[lockfile ?? ""] ?? "npm install --no-package-lock";
  const manager = install.split(" ")[0];
  const monorepo = (await read("pnpm-workspace.yaml")) !== undefined;
  // A manifest that cannot be read is taken to have tests, so that the fault shows and no other check stands in.
  const script = parseRecord(text) ? string(parseManifest(text).scripts?.test) : "unknown";
  const own = script && !script.includes("no test specified") && `${manager} ${manager === "bun" ? "run " : ""}test`;
  const test = own || (monorepo ? "pnpm --recursive test" : undefined);
  return { name: "node", setup: install, test, usedBy: /\b(npm|npx|pnpm|yarn|bun|node)\b/ };
};

/** The first of each row is installed. */
const REQUIREMENTS = [
  ["requirements.txt"],
  ["requirements-dev.txt", "dev-requirements.txt", "requirements_dev.txt"],
  ["requirements-test.txt", "test-requirements.txt", "requirements_test.txt", "tests/requirements.txt"],
];

const python: Detector = async (read) => {
  if ((await read("uv.lock")) !== undefined) {
    return { name: "python", setup: "uv sync --frozen", test: "uv run --no-sync pytest", usedBy: /\buv\b|\.venv/ };
  }
  const project = await read("pyproject.toml");
  const packaged = /^\[(project|build-system)]/m.test(project ?? "") || (await read("setup.py")) !== undefined;
  const lists = await Promise.all(REQUIREMENTS.map((files) => firstOf(read, files)));
  const { extra, group } = project ? (await import("./pyproject.js")).testNeedsOf(project) : { group: [] };
  const wanted = [
    ...lists.flatMap((file) => (file ? [`-r ${file}`] : [])),
    ...group,
    ...(packaged ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
  ];
  if (wanted.length === 0) {
    const configured = project !== undefined || (await firstOf(read, ["pytest.ini", "conftest.py", "tox.ini"]));
    return configured ? { name: "python", test: "python3 -m pytest", usedBy: /pytest/ } : undefined;
  }
  const setup = `python3 -m venv .venv && .venv/bin/pip install pytest ${wanted.join(" ")}`;
  return { name: "python", setup, test: ".venv/bin/python -m pytest", usedBy: /\.venv/ };
};

const byFile =
  (files: string[], toolchain: Toolchain): Detector =>
  async (read) =>
    (await firstOf(read, files)) ? toolchain : undefined;

// Maven and Gradle fetch their test plugins only when tests run.
const maven: Detector = async (read) => {
  if ((await read("pom.xml")) === undefined) return undefined;
  const tool = `${(await read("mvnw")) === undefined ? "mvn" : "./mvnw"} -B`;
  return { name: "maven", setup: `${tool} -q -fn test clean`, test: `${tool} -o -fae test`, usedBy: /\bmvnw?\b/ };
};

const gradle: Detector = async (read) => {
  if (!(await firstOf(read, ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]))) return;
  const tool = `${(await read("gradlew")) === undefined ? "gradle" : "./gradlew"} --no-daemon`;
  const setup = `(${tool} test --continue; ${tool} clean)`;
  return { name: "gradle", setup, test: `${tool} --offline test --continue`, usedBy: /\bgradlew?\b/ };
};

/** Each test command goes on after a failure, so that a known one hides no other. */
const DETECTORS: Detector[] = [
  node,
  python,
  byFile(["go.mod"], { name: "go", setup: "go mod download", test: "go test ./...", usedBy: /\bgo\b/ }),
  byFile(["Cargo.toml"], {
    name: "cargo",
    setup: "cargo fetch",
    test: "cargo test --workspace --no-fail-fast",
    usedBy: /\bcargo\b/,
  }),
  maven,
  gradle,
];

/** The setup and test commands that a repository evidently uses, or those that its `listed` checks need. */
export async function detectToolchains(read: ReadFile, listed?: string[]): Promise<Toolchain[]> {
  const all = (await Promise.all(DETECTORS.map((detect) => detect(read)))).filter((each) => each !== undefined);
  if (listed) return all.filter(({ usedBy }) => listed.some((command) => usedBy.test(command)));
  // Two builds of the same Java sources would run every test twice.
  const found = all.filter(({ name }) => name !== "gradle" || !all.some((each) => each.name === "maven"));
  if (found.some(({ test }) => test)) return found;
  const script = await firstOf(read, ["check.sh", "test.sh"]);
  const test = /^test\s*:/m.test((await read("Makefile")) ?? "") ? "make test" : script && `sh ${script}`;
  return test ? [...found, { name: "script", test, usedBy: /^/ }] : found;
}
