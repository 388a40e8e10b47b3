import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Redactor } from "../../src/core/redact.js";
import { connect as connectToGitHub } from "../../src/forge/github/client.js";
import { fetchOutside } from "../../src/system/http.js";

afterEach(() => vi.unstubAllEnvs());

test("GitHub is reached through the user's proxy, and loopback directly", async () => {
  const tunnels = [];
  const server = createServer((_, reply) =>
    reply.writeHead(200, { "content-type": "application/json", connection: "close" }).end('{"login":"someone"}'),
  );
  server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(server.address().port, "127.0.0.1")).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  vi.stubEnv("http_proxy", url);

  const { client } = await connectToGitHub({ api: "http://forge.test" }, { token: "made-up" }, new Redactor([]));
  expect((await client.request("GET /user")).data).toEqual({ login: "someone" });
  expect(await (await fetchOutside(url, {})).json()).toEqual({ login: "someone" });
  expect(tunnels).toEqual(["forge.test:80"]);
});
