import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { userInfo } from "node:os";
import { type Json, parseRecord } from "../core/json.js";
import { JidokaError } from "../core/errors.js";

/** `security -i` reads no longer line. */
const LONGEST_LINE = 4000;

/** The item in the macOS Keychain where Claude Code keeps its login. */
export function claudeKeychain(env: NodeJS.ProcessEnv) {
  const folder = env.CLAUDE_CONFIG_DIR;
  const suffix = folder ? `-${createHash("sha256").update(folder).digest("hex").slice(0, 8)}` : "";
  const item = ["-a", env.USER || userInfo().username, "-s", `Claude Code-credentials${suffix}`];
  const security = (args: string[], input = "") => spawnSync("security", args, { env, input, encoding: "utf8" });
  return {
    read(): Json | undefined {
      const { status, stdout } = security(["find-generic-password", ...item, "-w"]);
      return status === 0 ? parseRecord(stdout) : undefined;
    },
    write(content: Json): void {
      const words = ["add-generic-password", "-U", ...item, "-X", Buffer.from(JSON.stringify(content)).toString("hex")];
      const line = `${words.map((word) => JSON.stringify(word)).join(" ")}\n`;
      // On stdin where it fits, because other processes can read arguments.
      const { status } = line.length <= LONGEST_LINE ? security(["-i"], line) : security(words);
      if (status === 0) return;
      throw new JidokaError("provider_no_login", {
        message: "The Keychain did not accept Claude Code's login.",
        next: "Unlock it with `security unlock-keychain`.",
      });
    },
  };
}
