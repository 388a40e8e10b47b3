import js from "@eslint/js";
import globals from "globals";
import tseslint from "typescript-eslint";

// Imports point down this list, so that folders never form a cycle. docs/architecture.md describes each.
const LAYERS = [
  "cli",
  "server",
  "factory",
  "intake",
  "api",
  "delivery",
  "review",
  "phases",
  "gates",
  "dispatch",
  "accounts",
  "agents",
  "fleet",
  "forge",
  "workspace",
  "sandbox",
  "engine",
  "ledger",
  "config",
  "system",
  "core",
];

const refuse = (files, regex, message) => ({
  files,
  rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] },
});

const layering = LAYERS.slice(1).map((layer, index) => {
  const above = `^(\\.\\./)+(${LAYERS.slice(0, index + 1).join("|")})/`;
  const pure = layer === "core" || layer === "agents";
  const io = "|^node:(fs|child_process|net|http)";
  return refuse([`src/${layer}/**`], pure ? above + io : above, `src/${layer} may not import this.`);
});

export default tseslint.config(
  { ignores: ["dist", "test/fixtures"] },
  js.configs.recommended,
  tseslint.configs.strict,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts", "workflows/**/*.ts", "web/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { ignoreUsingDeclarations: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
      "@typescript-eslint/await-thenable": "error",
      "@typescript-eslint/return-await": ["error", "error-handling-correctness-only"],
    },
  },
  ...layering,
  {
    files: ["web/src/**"],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [
            { regex: "/src/(?!server/contract/)", message: "The browser app knows only the API." },
            { regex: "/src/server/contract/", allowTypeImports: true, message: "Import only its types." },
          ],
        },
      ],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name=dangerouslySetInnerHTML]", message: "Text stays text." },
      ],
    },
  },
  refuse(["workflows/**"], "^(?!jidoka$)", "A shipped workflow uses the public API alone."),
);
