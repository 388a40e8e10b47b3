import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { number, record, string } from "../core/json.js";
import { noAccount, readJson } from "./account.js";
import type { Login } from "./login.js";

const PATIENCE_MS = 90_000;

/** pi renews the login itself, under its own lock: each of its vendors has another way. */
export function piLogin(path: string, vendor: string, program: string, env: NodeJS.ProcessEnv): Login {
  const login: Login = {
    title: `pi (${vendor})`,
    next: `Run \`pi auth login ${vendor}\``,
    path,
    read() {
      const { type, access, expires } = record(readJson(path)[vendor]);
      return type === "oauth" ? { access: string(access), expiresAt: number(expires) } : undefined;
    },
    async renew(stale) {
      const args = ["auth", "print-bearer-token", "--provider", vendor, "--min-expiry", "30m"];
      // Detached, so that Ctrl-C cannot end it between spending the refresh token and saving the next.
      const options = { env: { ...env, PI_OFFLINE: "1" }, cwd: dirname(path), timeout: PATIENCE_MS, detached: true };
      await once(spawn(program, args, { ...options, stdio: "ignore" }), "exit");
      if (login.read()?.access !== stale) return;
      // pi does not say which.
      const message = `pi could not renew its ${vendor} login: the login is revoked, or its service is down.`;
      throw noAccount(message, `${login.next}, or try again later.`);
    },
  };
  return login;
}
