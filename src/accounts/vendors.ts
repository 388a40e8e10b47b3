import type { Account, Owner } from "./account.js";
import type { KeyHeader } from "./endpoint.js";

export interface Vendor {
  variable: string;
  baseUrl: string;
  /** Absent where the vendor has several APIs, so that no one base URL can stand in for it. */
  header?: KeyHeader;
  moreHosts?: string[];
}

const bearer = (variable: string, baseUrl: string): Vendor => ({ variable, baseUrl, header: "authorization" });

/** The model vendors that pi and opencode have built in, by their name for them. */
export const VENDORS: Record<string, Vendor> = {
  anthropic: { variable: "ANTHROPIC_API_KEY", baseUrl: "https://api.anthropic.com", header: "x-api-key" },
  openai: bearer("OPENAI_API_KEY", "https://api.openai.com/v1"),
  "openai-codex": { variable: "", baseUrl: "https://chatgpt.com/backend-api" },
  google: {
    variable: "GEMINI_API_KEY",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    header: "x-goog-api-key",
  },
  "google-ai-ultra": { variable: "", baseUrl: "https://generativelanguage.googleapis.com/v1beta" },
  "github-copilot": {
    variable: "COPILOT_GITHUB_TOKEN",
    baseUrl: "https://api.individual.githubcopilot.com",
    moreHosts: ["*.githubcopilot.com"],
  },
  openrouter: { variable: "OPENROUTER_API_KEY", baseUrl: "https://openrouter.ai/api/v1" },
  opencode: { variable: "OPENCODE_API_KEY", baseUrl: "https://opencode.ai" },
  "opencode-go": { variable: "OPENCODE_API_KEY", baseUrl: "https://opencode.ai" },
  mistral: { variable: "MISTRAL_API_KEY", baseUrl: "https://api.mistral.ai" },
  fireworks: { variable: "FIREWORKS_API_KEY", baseUrl: "https://api.fireworks.ai" },
  minimax: { variable: "MINIMAX_API_KEY", baseUrl: "https://api.minimax.io" },
  zai: { variable: "ZAI_API_KEY", baseUrl: "https://api.z.ai" },
  "kimi-coding": { variable: "KIMI_API_KEY", baseUrl: "https://api.kimi.com" },
  "vercel-ai-gateway": { variable: "AI_GATEWAY_API_KEY", baseUrl: "https://ai-gateway.vercel.sh" },
  cerebras: bearer("CEREBRAS_API_KEY", "https://api.cerebras.ai/v1"),
  deepseek: bearer("DEEPSEEK_API_KEY", "https://api.deepseek.com"),
  groq: bearer("GROQ_API_KEY", "https://api.groq.com/openai/v1"),
  moonshotai: bearer("MOONSHOT_API_KEY", "https://api.moonshot.ai/v1"),
  together: bearer("TOGETHER_API_KEY", "https://api.together.ai/v1"),
  xai: bearer("XAI_API_KEY", "https://api.x.ai/v1"),
};

/** The header that carries the key, going by the name of an API or of its client library. */
export function headerFor(api: string): KeyHeader | undefined {
  if (/bedrock|vertex|azure/.test(api)) return undefined;
  if (api.includes("anthropic")) return "x-api-key";
  if (api.includes("google")) return "x-goog-api-key";
  return api.includes("openai") ? "authorization" : undefined;
}

/** An account for a CLI in which the model decides the vendor, and so who pays. `accountFor` throws what is missing. */
export function byModel({ models }: Owner, accountFor: (model: string | undefined) => Account): Account {
  const billings = (models?.length ? models : [undefined]).map((model) => accountFor(model).billing);
  return {
    billing: [...new Set(billings)].join(" and "),
    payerOf: accountFor,
    access: (need) => accountFor(need.model).access(need),
  };
}
