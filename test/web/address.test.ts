import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { startServer } from "./support.js";

test("behind a proxy it answers to its public name with a secure cookie, and stops with a stream open", async () => {
  await using factory = testFactory();
  const spare = createServer().listen(0, "127.0.0.1");
  await once(spare, "listening");
  const { port } = spare.address();
  await once(spare.close(), "close");
  const server = await startServer(factory, ["serve", "--port", String(port), "--url", "https://factory.invalid"]);
  expect(server.url).toBe("https://factory.invalid");
  const proxied = async (path, headers = {}) => {
    const asked = request({ host: "127.0.0.1", port, path, headers: { host: "factory.invalid", ...headers } });
    const [reply] = await once(asked.end(), "response");
    return reply.on("error", () => {}).resume();
  };

  const [cookie] = (await proxied(server.link.slice(server.url.length))).headers["set-cookie"];
  expect(cookie).toMatch(/HttpOnly; Secure; SameSite=Lax/);
  expect((await proxied("/api/events", { cookie: cookie.split(";")[0], origin: server.url })).statusCode).toBe(200);
  server.child.kill("SIGTERM");
  expect((await server.done).code).toBe(0);
});
