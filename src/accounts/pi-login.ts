import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { number, record, string } from "../agents/json.js";
import { type Owner, readJson } from "./account.js";
import { type Login, refused, unreachable } from "./login.js";

const PATIENCE_MS = 90_000;

/** pi renews the login itself, under its own lock: each of its vendors has another way. */
export function piLogin(path: string, vendor: string, { env, program }: Owner & { program: string }): Login {
  const login: Login = {
    title: `pi (${vendor})`,
    next: `Run \`pi auth login ${vendor}\``,
    path,
    read() {
      const { type, access, expires } = record(readJson(path)[vendor]);
      return type === "oauth" ? { access: string(access), expiresAt: number(expires) } : undefined;
    },
    renew: (stale) =>
      new Promise((resolve, reject) => {
        const args = ["auth", "print-bearer-token", "--provider", vendor, "--min-expiry", "30m"];
        const options = { env: { ...env, PI_OFFLINE: "1" }, cwd: dirname(path), timeout: PATIENCE_MS };
        execFile(program, args, options, (error, _, stderr) => {
          // pi also fails when it has renewed a token that lives for less than it was asked.
          if (!error || login.read()?.access !== stale) resolve();
          else if (/fetch failed|timed? ?out|ECONN|\b(429|5\d\d)\b/i.test(stderr))
            reject(unreachable(login.title, "its service did not answer."));
          else reject(refused(login));
        }).stdin?.end();
      }),
  };
  return login;
}
