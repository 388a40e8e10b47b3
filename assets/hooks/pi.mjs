import { refusal } from "./rules.mjs";

export default function guardWrites(pi) {
  pi.on("tool_call", ({ toolName, input }) => {
    const reason = toolName === "write" || toolName === "edit" ? refusal([input.path]) : undefined;
    return reason ? { block: true, reason } : undefined;
  });
}
