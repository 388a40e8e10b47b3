# The real agent CLIs, at the versions in src/agents/support.ts. Tests run them against a scripted model on loopback.
[ "$level" = test ] || [ "$level" = long ] || return 0
npm_tool claude @anthropic-ai/claude-code@2.1.358
npm_tool codex @openai/codex@0.177.4
npm_tool pi @earendil-works/pi-coding-agent@1.11.0
npm_tool opencode opencode-ai@1.19.5
npm_tool gemini @google/gemini-cli@0.72.0
need openssl openssl
need ps procps
