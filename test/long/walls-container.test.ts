import { afterAll, afterEach, expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { localImage } from "./sandbox-image.js";

const image = localImage();
afterEach(() => expect.poll(() => image.podman("ps", "--all", "--quiet"), { timeout: 20_000 }).toBe(""));
afterAll(() => image.remove());

test("a whole run works in containers of the image that `jidoka sandbox build` makes", async () => {
  const limit = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null";
  await using factory = testFactory({
    env: image.env,
    path: ["/usr/sbin"],
    config: { sandbox: { type: "container" }, setup: "true" },
    agents: {
      builder: `git status >&2 && { ${limit}; id -u; } > value.txt; say "\\"changedFiles\\":[\\"$PWD/value.txt\\"]"`,
    },
  });
  expect(await factory.run()).toMatchObject({ code: 2, stderr: expect.stringContaining("jidoka sandbox build") });
  const built = await factory.jidoka("sandbox", "build", "--from", image.name);
  expect(built.code, built.stderr).toBe(0);
  expect(await factory.jidoka("doctor")).toMatchObject({ ok: true });

  const result = await factory.run();
  expect(result, result.stderr).toMatchObject({ status: "accepted" });
  expect(factory.git("show", `${result.branch}:value.txt`)).toMatch(/^536870912\n[1-9]\d*$/);
  expect((await factory.jidoka("verify", result.branch)).receipt.sandbox).toBe("container");
  expect(factory.git("status", "--porcelain")).toBe("");
});
