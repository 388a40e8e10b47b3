import { stringify } from "yaml";
import { DEFAULT_LIMITS, ROSTER } from "./config.js";
import type { Suggestion } from "./suggest.js";

const scalar = (text: string) => stringify(text, { lineWidth: 0, blockQuote: false }).trim();

const EXAMPLES = `# Paths that no agent may change without a waiver, beside .jidoka/, CI config and the checks' own scripts.
# protect: [docs/acceptance.md]

# Ignored files that workspaces need.
# copy: [.env.test]

# The first agent CLI on your PATH is used, unless you name one: claude, codex, pi, opencode or gemini.
# defaults: { provider: claude }

# The roster is ${Object.keys(ROSTER).join(", ")}.
# A new name with a prompt is a role of your own.
# roles:
#   builder: { model: sonnet, writes: ["src/**", "test/**"] }
#   reviewer: { provider: codex, thinking: high }

# limits: { attempts: ${DEFAULT_LIMITS.attempts}, agentTimeout: 45m, usdPerRun: 20 }
`;

/** A commented config. The tests are switched on; the rest is offered, since nobody has seen it pass in the sandbox. */
export function configTemplate({ setup, tests, checks, fixes }: Suggestion): string {
  const active = Object.entries(tests).map(([name, run]) => `  ${name}: ${scalar(run)}`);
  const names = [...Object.keys(tests), ...checks.map(({ name }) => name)];
  const offered = checks.map(({ name, run, source }, index) => {
    const unique = names.indexOf(name) === active.length + index ? name : `${name}-${index + 1}`;
    return `  # ${scalar(unique)}: ${scalar(run)}  # from ${source}`;
  });
  const fixing = fixes.map(({ run, source }) => `# fix: ${scalar(run)}  # from ${source}`);
  return [
    "# yaml-language-server: $schema=config.schema.json",
    "# Try this file with: jidoka doctor",
    "",
    "# Installs dependencies. It can reach package registries, and is cached by manifests and lockfiles.",
    setup ? `setup: ${scalar(setup)}` : "# setup: npm ci",
    "",
    "# Builds the project's own code, for each tree.",
    "# prepare: npm run build",
    "",
    "# Rewrites files after the builder, in place of git hooks, which jidoka never runs. Join several with &&.",
    ...(fixing.length > 0 ? fixing : ["# fix: npm run format"]),
    "",
    "# Each must pass on a clean copy of a change, with no network.",
    "checks:",
    ...(active.length > 0 ? active : ["  # test: make test  # none was found, and a change needs at least one"]),
    ...offered,
    "",
    EXAMPLES,
  ].join("\n");
}
