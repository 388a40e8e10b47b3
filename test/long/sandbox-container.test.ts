import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { buildSandboxImage } from "../../src/sandbox/container/image.js";
import { fileContract, namespaceContract, processContract } from "../sandbox/conformance.js";
import { bench, finish } from "../sandbox/support.js";
import { localImage } from "./sandbox-image.js";

const image = localImage();
const env = () => image.env;
const options = { settings: { type: "container", image: image.name }, env, killDelays: [0, 30, 80, 150, 300] };

afterEach(() => expect.poll(() => image.podman("ps", "--all", "--quiet"), { timeout: 20_000 }).toBe(""));
afterAll(() => image.remove());

describe("a container", () => {
  processContract(options);
  fileContract(options);
  namespaceContract(options);

  const limits = `cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us`;

  test("a plain adapter has 512 MB, 256 processes and one processor", async () => {
    using box = await bench(options);
    expect((await box.run(limits, { plain: true })).out).toMatch(/^536870912\n256\n100000\b/);
  });

  test("a command that takes more memory than it may is killed", async () => {
    using box = await bench({ ...options, settings: { ...options.settings, memory: 64 << 20 } });
    const take = (megabytes) => box.run(`perl -e '$a = "x" x (shift() << 20)' ${megabytes}`);
    expect([(await take(8)).code, (await take(200)).code]).toEqual([0, 137]);
    expect(readdirSync(join(box.host.stateFolder, "sandbox/containers"))).toEqual([]);
  });

  test("the default image is asked for by name, and works once it is built", async () => {
    const plain = { env, settings: { type: "container" } };
    await expect(bench(plain)).rejects.toMatchObject({ next: "Run: jidoka sandbox build" });
    await buildSandboxImage({ env: { ...process.env, ...image.env }, base: image.name });
    using box = await bench(plain);
    expect((await box.run("echo built")).out).toBe("built\n");
  });
});

describe.for([
  ["bubblewrap", { env }],
  ["a container", options],
])("a service that is an image, under %s", ([, where]) => {
  const run = `exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 5432, Listen => 5) or die;
    while ($c = $s->accept) { sysread $c, $_, 999; print $c "HTTP/1.0 200 OK\\r\\n\\r\\n$ENV{NAME}", ++$count; close $c }'`;
  const service = (more) => ({ name: "db", image: image.name, run, env: {}, timeout: 60_000, ...more });

  test("is fresh for each command, on that command's loopback", async () => {
    using box = await bench(where);
    const script = "read _; curl -sS -m 60 localhost:5432 localhost:5432";
    const all = await Promise.all(
      ["a", "b"].map((NAME) => box.start(script, { services: [service({ env: { NAME } })] })),
    );
    const results = await Promise.all(all.map((each) => finish(each, "\n")));
    expect(results.map(({ out, err }) => out + err)).toEqual(["a1a2", "b1b2"]);
  });

  test("that dies is an error with its output", async () => {
    using box = await bench(where);
    await expect(box.run("true", { services: [service({ run: "echo no disk; exit 1" })] })).rejects.toThrow(
      /db[^]*no disk/,
    );
  });
});
