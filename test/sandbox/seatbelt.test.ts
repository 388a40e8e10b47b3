import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { openSeatbelt } from "../../src/sandbox/seatbelt.js";
import { bench, finish, listener, onLinux } from "./support.js";

// Off a Mac, the real profile is made and saved, and a program that applies nothing stands in for sandbox-exec.
vi.mock("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js", async (original) => {
  const { wrapCommandWithSandboxMacOS } = await original();
  const standIn = `sh -c 'printf %s "$2" >profile; shift 2; exec "$@"' sh`;
  return {
    wrapCommandWithSandboxMacOS: (params) =>
      wrapCommandWithSandboxMacOS(params).replace("/usr/bin/sandbox-exec", () => standIn),
  };
});

const options = { open: openSeatbelt, settings: { type: "none" } };

describe.runIf(onLinux)("the macOS sandbox, with its profile not applied", () => {
  test("hides the home folder, opens the places, and keeps the network to the loopback", async () => {
    using box = await bench(options);
    await box.run("true", { workspaceWritable: false });
    const rules = readFileSync(join(box.places.workspace, "profile"), "utf8").split(/\n(?=\()/);
    const listed = (kind, path) =>
      rules.some((rule) => rule.startsWith(`(${kind}`) && rule.includes(`(subpath "${path}")`));
    expect([box.user, box.host.stateFolder].map((path) => listed("deny file-read*", path))).toEqual([true, true]);
    expect(listed("allow file-read*", box.places.workspace)).toBe(true);
    expect([box.places.home, box.places.workspace].map((path) => listed("allow file-write*", path))).toEqual([
      true,
      false,
    ]);
    expect(rules.filter((rule) => rule.includes("network-outbound (remote ip"))).toEqual([
      expect.stringContaining('"localhost:*"'),
    ]);
  });

  test("gives each command a proxy that only it can use", async () => {
    using box = await bench(options);
    using server = await listener();
    const script = `curl -s --noproxy '' ${server.url}; curl -sf --noproxy '' -x "\${http_proxy#*@}" ${server.url}`;
    expect((await box.run(script, { network: { hosts: [`localhost:${server.port}`] } })).out).toBe("hello");
  });

  test("makes checks take turns, and lets agents by", async () => {
    using box = await bench(options);
    const first = await box.start("read _; echo first >>order");
    const second = box.run("echo second >>order");
    await box.run("echo agent >>order", { network: { hosts: ["example.test"] } });
    await Promise.all([finish(first, "\n"), second]);
    expect(readFileSync(join(box.places.workspace, "order"), "utf8")).toBe("agent\nfirst\nsecond\n");
  });
});
