import type { ProviderType } from "../core/settings.js";

export type CliType = Exclude<ProviderType, "command">;

/** The role settings that not every CLI can honour. */
export const ROLE_OPTIONS = ["model", "thinking", "tools", "extensions", "mcp"] as const;

export interface Support {
  title: string;
  program: string;
  install: string;
  /** The newest version known to work, and whether the tests run it or only its documentation was read. */
  version: string;
  run: boolean;
  /** Whether a pre-tool hook refuses writes. */
  hook: boolean;
  /** Whether the size of the context is known during a call. */
  liveContext: boolean;
  options: readonly (typeof ROLE_OPTIONS)[number][];
}

/** In the order in which an installed CLI is chosen. docs/providers.md shows this table. */
export const SUPPORT: Record<CliType, Support> = {
  claude: {
    title: "Claude Code",
    program: "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    version: "2.1.358",
    run: true,
    hook: true,
    liveContext: true,
    options: ROLE_OPTIONS,
  },
  codex: {
    title: "Codex",
    program: "codex",
    install: "npm install -g @openai/codex",
    version: "0.177.4",
    run: true,
    hook: true,
    liveContext: true,
    options: ["model", "thinking", "mcp"],
  },
  pi: {
    title: "pi",
    program: "pi",
    install: "npm install -g @earendil-works/pi-coding-agent",
    version: "1.11.0",
    run: true,
    hook: true,
    liveContext: true,
    options: ROLE_OPTIONS,
  },
  opencode: {
    title: "opencode",
    program: "opencode",
    install: "npm install -g opencode-ai",
    version: "1.19.5",
    run: true,
    hook: false,
    liveContext: true,
    options: ["model", "thinking", "tools", "mcp"],
  },
  gemini: {
    title: "Gemini CLI",
    program: "gemini",
    install: "npm install -g @google/gemini-cli",
    version: "0.72.0",
    run: true,
    hook: true,
    liveContext: false,
    options: ["model", "tools", "mcp"],
  },
  antigravity: {
    title: "Antigravity",
    program: "agy",
    install: "the installer at https://antigravity.google",
    version: "1.5.4",
    run: false,
    hook: false,
    liveContext: false,
    options: ["model", "thinking"],
  },
};
