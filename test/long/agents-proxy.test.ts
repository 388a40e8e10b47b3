import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { TLSSocket } from "node:tls";
import { expect, test } from "vitest";
import { desk } from "../agents/harness.js";
import { loginServer } from "../support/model-server-logins.js";
import { modelServer } from "../support/model-server.js";

/** A company's proxy with its own certificate authority. It hands each made-up host to a server on loopback. */
async function companyProxy(user, servers) {
  const openssl = (words) => execFileSync("openssl", words.split(" "), { cwd: user.path, stdio: "ignore" });
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1";
  const names = Object.keys(servers).map((host) => `DNS:${host}`);
  openssl(`${request} -subj /CN=authority -keyout ca.key -out ca.pem`);
  openssl(
    `${request} -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${names}`,
  );
  const identity = { key: readFileSync(user.at("key.pem")), cert: readFileSync(user.at("cert.pem")) };
  const proxy = createServer().on("connect", ({ url }, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const outer = new TLSSocket(socket, { isServer: true, ...identity });
    const inner = connect(new URL(servers[url.split(":")[0]]).port, "127.0.0.1");
    for (const [from, to] of [
      [outer, inner],
      [inner, outer],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NODE_EXTRA_CA_CERTS: user.at("ca.pem"),
    SSL_CERT_FILE: user.at("ca.pem"),
  };
  return { env, [Symbol.dispose]: () => proxy.close() };
}

test.each([
  ["claude", "JIDOKA_CLAUDE_TOKEN_URL"],
  ["codex", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"],
  ["pi", undefined],
])(
  "a subscription of %s reaches an https host through the sandbox's proxy and the user's own",
  async (type, tokenUrl) => {
    using user = desk();
    using model = await modelServer({ steps: [{ say: "done" }] });
    using logins = await loginServer();
    using proxy = await companyProxy(user, { "models.test": model.url, "logins.test": logins.url });
    const subscription = tokenUrl ? { refresh: logins.refresh, expires: 1 } : true;
    const env = { ...proxy.env, ...(tokenUrl && { [tokenUrl]: `https://logins.test/${type}` }) };
    const { ending, events } = await (
      await user.real(type, { url: "https://models.test" }, { subscription, env })
    ).call();
    expect(ending).toEqual({ kind: "answered", text: "done" });
    expect(events.filter((event) => event.text?.startsWith("Refused"))).toEqual([]);
    expect(logins.renewals).toBe(tokenUrl ? 1 : 0);
  },
);
