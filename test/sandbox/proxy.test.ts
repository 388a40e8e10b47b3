import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { bench, certificate, listener, onLinux } from "./support.js";

// Made-up names resolve to the test's own listeners, or not at all.
vi.mock("node:dns/promises", async (original) => {
  const { lookup } = await original();
  const fake = async (host, options) => {
    if (host === "rebound.example.test") return [{ address: "127.0.0.1", family: 4 }];
    if (host.endsWith(".test")) throw new Error(`no such host: ${host}`);
    return lookup(host, options);
  };
  return { lookup: fake };
});

const tls = certificate();
const trusting = (more) => ({
  files: { "ca.pem": tls.cert },
  env: (user) => ({ CURL_CA_BUNDLE: `${user}/ca.pem`, ...more }),
});

/** A company's proxy, behind which every tunnel leads to one port. */
async function upstreamProxy(port) {
  const proxy = await listener((request, response) => response.end(`plain ${request.url}`));
  proxy.server.on("connect", (request, socket) => {
    proxy.requests.push(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket
      .on("error", () => {})
      .pipe(connect(port, "127.0.0.1").on("error", () => {}))
      .pipe(socket);
  });
  return proxy;
}

describe.runIf(onLinux)("the proxy", () => {
  test("refuses a granted name that resolves to this machine", async () => {
    using server = await listener();
    using box = await bench();
    const target = `rebound.example.test:${server.port}`;
    for (const entry of [target, `*.example.test:${server.port}`]) {
      expect(
        (await box.run(`curl -sf http://${target}; curl -sfp http://${target}`, { network: { hosts: [entry] } })).out,
      ).toBe("");
    }
    expect(box.refusals).toEqual(Array(4).fill(expect.stringContaining("127.0.0.1 is this machine")));
    expect(server.requests).toEqual([]);
  });

  test("goes through the user's own proxy, whose password stays outside, and trusts the user's authority", async () => {
    using site = await listener(undefined, tls);
    using proxy = await upstreamProxy(site.port);
    const url = `http://me:p%40ss@127.0.0.1:${proxy.port}`;
    using box = await bench(trusting({ HTTPS_PROXY: url, http_proxy: url }));
    const script = `curl -sS https://a.example.test http://a.example.test/x; curl -s https://other.test; env >&2`;
    const { out, err } = await box.run(script, { network: { hosts: ["*.example.test"] } });
    expect(out).toBe("helloplain http://a.example.test/x");
    expect(err).not.toContain("p%40ss");
    const headers = { "proxy-authorization": `Basic ${btoa("me:p@ss")}` };
    expect(proxy.requests).toMatchObject([
      { url: "a.example.test:443", headers },
      { method: "GET", headers },
    ]);
  });

  test("does not greet for a registry at once, which Node 24 would take for a broken connection", async () => {
    using box = await bench({ env: () => ({ npm_config_registry: "https://a.example.test/" }) });
    const client = `const { hostname, port } = new URL(process.env.HTTPS_PROXY);
      const secureContext = tls.createSecureContext();
      const greet = () => new Promise((done) => {
        http.request({ hostname, port, method: "CONNECT", path: "a.example.test:443" }).end().on("connect", (_, socket) => {
          const began = performance.now();
          tls.connect({ socket, secureContext, host: "a.example.test" }, () => done(performance.now() - began));
        });
      });
      (async () => { for (let n = 0; n < 10; n++) console.log(await greet()); process.exit(); })();`;
    const { out } = await box.run("", { argv: ["node", "-e", client], network: { registries: true } });
    const waits = out.trim().split("\n");
    expect(waits).toHaveLength(10);
    expect(Math.min(...waits)).toBeGreaterThan(18);
  });

  test("gives no key to an upstream whose certificate is not trusted", async () => {
    using model = await listener(undefined, tls);
    using box = await bench();
    const gateway = { upstream: model.url, headers: { authorization: "sk-real" } };
    expect((await box.run(`curl -s ${box.sandbox.gatewayUrl}`, { network: { gateway } })).out).toMatch(
      /proxy failed: self.signed/,
    );
    expect(model.requests).toEqual([]);
  });

  test("passes an answer that breaks off on as broken", async () => {
    using model = await listener((_request, response) => response.write("half", () => response.socket.end()));
    using box = await bench();
    const network = { gateway: { upstream: model.url, headers: {} } };
    expect((await box.run(`curl -s ${box.sandbox.gatewayUrl}`, { network })).code).toBe(18);
  });

  test("hangs up on the upstream when the command ends", async () => {
    using model = await listener(() => {});
    using box = await bench();
    const process = await box.start(`curl -s ${box.sandbox.gatewayUrl}`, {
      network: { gateway: { upstream: model.url, headers: {} } },
    });
    await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(1);
    process.stop();
    await once(model.requests[0].socket, "close");
    expect(await process.exited).toBe(137);
  });

  test("carries megabytes both ways unchanged, by every door", async () => {
    using echo = await listener(async (request, response) => response.end(Buffer.concat(await request.toArray())));
    using box = await bench();
    const content = randomBytes(6 << 20);
    writeFileSync(join(box.places.workspace, "big"), content);
    const ways = [echo.url, `--noproxy '' ${echo.url}`, `-p --noproxy '' ${echo.url}`, box.sandbox.gatewayUrl];
    const network = { hosts: [`localhost:${echo.port}`], gateway: { upstream: echo.url, headers: {} } };
    const { out } = await box.run(ways.map((way) => `curl -s --data-binary @big ${way} | sha256sum`).join(";"), {
      network,
    });
    expect(out).toBe(`${createHash("sha256").update(content).digest("hex")}  -\n`.repeat(4));
  });

  test("outlives nonsense, and a granted port where nothing listens", async () => {
    using gone = await listener();
    gone.server.close();
    using box = await bench();
    const nonsense = [
      "",
      "\\x00\\xff",
      "CONNECT x HTTP/1.1\\r\\n\\r\\n",
      "GET / HTTP/1.1\\r\\n\\r\\n",
      "GET ftp://a/ HTTP/1.1\\r\\n\\r\\n",
    ];
    const send = (text) => `bash -c 'printf "${text}" >/dev/tcp/127.0.0.1/\${http_proxy##*:}'`;
    const script = `${nonsense.map(send).join(";")}; curl -s ${gone.url}; curl -s --noproxy '' ${gone.url}`;
    expect((await box.run(script, { network: { hosts: [`localhost:${gone.port}`] } })).out).toMatch(
      /^jidoka's proxy failed: .*ECONNREFUSED/,
    );
  });

  test("follows a registry's redirect without its token, and never to a place that is closed", async () => {
    using storage = await listener();
    using closed = await listener();
    using registry = await listener(({ url }, response) =>
      response.writeHead(302, { location: url === "/a" ? storage.url : closed.url }).end(),
    );
    using box = await bench({ env: () => ({ PIP_INDEX_URL: `http://me:pw@127.0.0.1:${registry.port}/simple` }) });
    const network = { registries: true, hosts: [`localhost:${storage.port}`] };
    expect((await box.run(`curl -sf ${registry.url}/a ${registry.url}/b`, { network })).out).toBe("hello");
    expect([registry, storage].map(({ requests }) => requests[0].headers.authorization)).toEqual([
      `Basic ${btoa("me:pw")}`,
      undefined,
    ]);
    expect(closed.requests).toEqual([]);
  });
});
