import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory, until } from "../support/factory.js";
import { startPostgres } from "../support/postgres.js";

// Only 127.0.0.1 counts as this machine, so a server at this address stands for one on another.
const ELSEWHERE = "127.0.0.2";

async function codeOf(factory, url) {
  const { json } = await factory.start(["status", "--json"], { env: { JIDOKA_DATABASE_URL: url } }).done;
  return json.error?.code ?? "opened";
}

test("a database on another machine that has no TLS is refused, unless the URL says so", async () => {
  await using factory = testFactory();
  await using postgres = await startPostgres({ listen_addresses: `127.0.0.1,${ELSEWHERE}`, port: 5441 });
  const url = postgres.database(`${ELSEWHERE}:5441`);
  expect(await codeOf(factory, url)).toBe("database_unencrypted");
  expect(await codeOf(factory, `${url}?sslmode=disable`)).toBe("opened");
  expect(await codeOf(factory, url.replace(ELSEWHERE, "127.0.0.1"))).toBe("opened");
});

test("its certificate must come from an authority that is trusted", async () => {
  await using factory = testFactory();
  const [key, cert] = ["key", "cert"].map((name) => join(factory.root, name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test";
  const names = `subjectAltName=IP:${ELSEWHERE}`;
  execFileSync("openssl", [...request.split(" "), "-addext", names], { cwd: factory.root, stdio: "ignore" });
  const tls = { ssl: "on", ssl_key_file: key, ssl_cert_file: cert };
  await using postgres = await startPostgres({ listen_addresses: ELSEWHERE, port: 5442, ...tls });
  const url = postgres.database(`${ELSEWHERE}:5442`);
  expect(await codeOf(factory, url)).toBe("database_unencrypted");
  const env = { JIDOKA_DATABASE_URL: `${url}?sslrootcert=${cert}` };
  const { run } = (await factory.start(["run", "--detach", "--json", "Fix it"], { env }).done).json;
  factory.start(["runner"], { env });
  await until(async () => (await factory.start(["show", run, "--json"], { env }).done).json.status === "accepted");
});
