import { detectToolchains, parseManifest, type ReadFile } from "./detect.js";

/** What `init` proposes for a repository. */
export interface Suggestion {
  setup?: string;
  /** The test commands, by the name of their check. */
  tests: Record<string, string>;
  /** Further checks that the repository evidently holds itself to. */
  checks: Offer[];
  /** Commands that rewrite files. */
  fixes: Offer[];
}

export interface Offer {
  name: string;
  run: string;
  /** Where it was found. */
  source: string;
}

const FIXING = /--(write|fix)\b|\b(black|isort|gofmt -w|ruff format|cargo fmt)\b(?!.*--check)/;
const SCRIPTS = /^(lint|format|fmt|prettier|typecheck|type-check|check-types|check|fix)([:-](fix|check|write))?$/;
const LINT_STAGED_FILES = [".lintstagedrc", ".lintstagedrc.json"];

type Found = Offer & { fixes: boolean };

async function inManifest(read: ReadFile, manager: string): Promise<Found[]> {
  const manifest = parseManifest(await read("package.json"));
  const scripts = Object.entries(manifest.scripts ?? {}).filter(([name]) => SCRIPTS.test(name));
  const files = await Promise.all(LINT_STAGED_FILES.map(read));
  const staged = { ...Object(manifest["lint-staged"]), ...parseManifest(files.find(Boolean)) } as object;
  // lint-staged itself would find nothing staged in a workspace, so its commands are given the whole tree.
  const commands = Object.values(staged)
    .flat()
    .filter((each): each is string => typeof each === "string" && !each.startsWith("git "));
  return [
    ...scripts.map(([name, script]) => {
      const fixes = /fix|write/.test(name) || FIXING.test(String(script));
      return { name, run: `${manager} run ${name}`, source: "package.json", fixes };
    }),
    ...commands.map((command) => {
      const run = `npx --no-install ${command} .`;
      return { name: nameOf(command), run, source: "lint-staged", fixes: FIXING.test(command) };
    }),
  ];
}

const nameOf = (command: string) =>
  /\w[\w:-]*/.exec(command.replace(/^((npx|npm|pnpm|yarn|bun|run|exec|sh|--[\w-]+) +)+/, ""))?.[0] ?? "hook";

async function inHooks(read: ReadFile): Promise<Found[]> {
  const lines = (await read(".husky/pre-commit"))?.split(/\r?\n/).map((line) => line.trim()) ?? [];
  const commands = lines.filter((line) => line && !/^(#|\. |set )|lint-staged/.test(line));
  // A hook with branches or continued lines only makes sense whole.
  const scripted = commands.some((line) => /^(if|for|while|case)\b|\\$/.test(line));
  const husky = (scripted ? ["sh .husky/pre-commit"] : commands).map((run) => {
    return { name: scripted ? "pre-commit" : nameOf(run), run, source: ".husky/pre-commit", fixes: FIXING.test(run) };
  });
  if ((await read(".pre-commit-config.yaml")) === undefined) return husky;
  const source = ".pre-commit-config.yaml; add `pre-commit install-hooks` to setup";
  const framework = { name: "pre-commit", run: "pre-commit run --all-files", source };
  return [...husky, { ...framework, fixes: true }, { ...framework, fixes: false }];
}

/** A file, what it must hold, and the command that this implies. */
const CONVENTIONS: [file: string, sign: RegExp, name: string, run: string][] = [
  ["Makefile", /^lint\s*:/m, "lint", "make lint"],
  ["Makefile", /^format\s*:/m, "fix", "make format"],
  ["Makefile", /^fmt\s*:/m, "fix", "make fmt"],
  ["pyproject.toml", /^\[tool\.ruff/m, "ruff", "ruff check ."],
  ["pyproject.toml", /^\[tool\.ruff/m, "fix", "ruff format ."],
  ["pyproject.toml", /^\[tool\.black/m, "fix", "black ."],
  ["go.mod", /^/, "vet", "go vet ./..."],
  ["go.mod", /^/, "fix", "gofmt -w ."],
  ["Cargo.toml", /^/, "clippy", "cargo clippy --workspace"],
  ["Cargo.toml", /^/, "fix", "cargo fmt"],
];

async function byConvention(read: ReadFile): Promise<Found[]> {
  const found = CONVENTIONS.map(async ([source, sign, name, run]) => {
    const text = await read(source);
    return text !== undefined && sign.test(text) ? [{ name, run, source, fixes: name === "fix" }] : [];
  });
  return (await Promise.all(found)).flat();
}

export async function suggestCommands(read: ReadFile): Promise<Suggestion> {
  const toolchains = await detectToolchains(read);
  const tested = toolchains.flatMap(({ name, test }) => (test ? [[name, test] as const] : []));
  const node = toolchains.find(({ name }) => name === "node");
  const manager = (node?.setup ?? node?.test ?? "npm").split(" ")[0] ?? "npm";
  const found = (await Promise.all([inManifest(read, manager), inHooks(read), byConvention(read)])).flat();
  const fresh = found.filter(({ run }) => !tested.some(([, test]) => test === run));
  const offers = (fixes: boolean) =>
    fresh
      .filter((each) => each.fixes === fixes)
      .filter((each, index, all) => all.findIndex(({ run }) => run === each.run) === index)
      .map(({ name, run, source }) => ({ name, run, source }));
  return {
    setup: toolchains.flatMap(({ setup }) => setup ?? []).join(" && ") || undefined,
    tests: Object.fromEntries(tested.map(([name, test]) => [tested.length === 1 ? "test" : name, test])),
    checks: offers(false),
    fixes: offers(true),
  };
}
