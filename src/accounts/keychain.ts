import { spawnSync } from "node:child_process";
import { userInfo } from "node:os";
import { sha256 } from "../core/hash.js";
import { type Json, parseRecord } from "../core/json.js";
import { noAccount } from "./account.js";

/** `security -i` reads no longer line. */
const LONGEST_LINE = 4000;

/** The item in the macOS Keychain where Claude Code keeps its login. */
export function claudeKeychain(env: NodeJS.ProcessEnv) {
  const folder = env.CLAUDE_CONFIG_DIR;
  const suffix = folder ? `-${sha256(folder).slice(0, 8)}` : "";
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
      throw noAccount("The Keychain did not accept Claude Code's login.", "Unlock it with `security unlock-keychain`.");
    },
  };
}
