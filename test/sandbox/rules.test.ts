import fc from "fast-check";
import { expect, test } from "vitest";
import { namespaceFault } from "../../src/sandbox/diagnosis.js";
import { addressFault, isMetadataName } from "../../src/sandbox/network/addresses.js";
import { grantOf, parseAuthority, parseGrant, upstreamProxyFor } from "../../src/sandbox/network/hosts.js";
import { sandboxTypeOn } from "../../src/sandbox/open.js";
import { downloadHeaders, registryAt } from "../../src/sandbox/registries/registry.js";

const STANDINGS = ["wildcard", "named", "local", "configured"];
const allowedTo = (address, own) => STANDINGS.filter((standing) => !addressFault(address, standing, own));

test.for([
  [["93.184.216.34", "2606:4700::1111"], STANDINGS],
  [["10.1.2.3", "172.16.0.1", "192.168.1.9", "100.64.0.1", "fd12::1", "224.0.0.1"], STANDINGS.slice(1)],
  [["127.0.0.1", "127.9.9.9", "0.0.0.0", "::1", "::"], STANDINGS.slice(2)],
  [["169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fe80::1"], []],
])("the addresses %j are open to %j", ([addresses, standings]) => {
  for (const address of addresses) expect(allowedTo(address), address).toEqual(standings);
});

test("this machine's public address counts as private", () => {
  expect(allowedTo("93.184.216.34", ["93.184.216.34"])).not.toContain("wildcard");
});

test("an IPv4 address is judged alike inside any IPv6 address that leads to it", () => {
  const first = fc.oneof(
    fc.constantFrom([10, 0], [127, 0], [169, 254], [192, 168]),
    fc.tuple(fc.integer({ min: 1, max: 255 }), fc.nat(255)),
  );
  const property = fc.property(first, fc.nat(255), fc.nat(255), ([a, b], c, d) => {
    const groups = `${(a * 256 + b).toString(16)}:${(c * 256 + d).toString(16)}`;
    for (const form of [`::ffff:${groups}`, `::${groups}`, `64:ff9b::${groups}`, `2002:${groups}::1`]) {
      expect(allowedTo(form), form).toEqual(allowedTo(`${a}.${b}.${c}.${d}`));
    }
  });
  fc.assert(property, { seed: 1 });
});

test("metadata services are known by name too", () => {
  expect(["metadata.google.internal", "metadata.example.com"].map(isMetadataName)).toEqual([true, false]);
});

test.for([
  ["api.example.com", "API.Example.com.:443", "named"],
  ["api.example.com", "api.example.com:22", undefined],
  ["api.example.com", "x.api.example.com:443", undefined],
  [" db.lan:5432 ", "db.lan:5432", "named"],
  ["db.lan:5432", "db.lan:443", undefined],
  ["*.example.com", "a.b.example.com:80", "wildcard"],
  ["*.example.com", "example.com:443", undefined],
  ["*.example.com", "badexample.com:443", undefined],
  ["localhost:8080", "0x7f.1:8080", "named"],
  ["localhost:8080", "[::1]:8080", "named"],
  ["localhost:8080", "localhost:8081", undefined],
  ["bücher.example", "xn--bcher-kva.example:443", "named"],
])("the entry %j makes %s %s", ([entry, target, grant]) => {
  expect(grantOf([parseGrant(entry)], parseAuthority(target))).toBe(grant);
});

test.for(["", "*", "localhost", "https://a.com", "a.com/x", "a.com:0", "a.com:65536", "a@b.com", "a b"])(
  "the entry %j is refused with the forms that work",
  (entry) => expect(() => parseGrant(entry)).toThrow(expect.objectContaining({ code: "bad_network" })),
);

test("any text is a host in its settled form, or no host", () => {
  const property = fc.property(fc.oneof(fc.string(), fc.domain(), fc.ipV4Extended()), (text) => {
    const parsed = parseAuthority(text);
    if (parsed) expect(parsed.host).toMatch(/^[a-z\d_.:-]+$/);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.for([
  ["a.com", {}, "proxy.lan:3128"],
  ["localhost", {}, undefined],
  ["x.corp.lan", { NO_PROXY: "b.com, .corp.lan" }, undefined],
  ["notcorp.lan", { no_proxy: "corp.lan" }, "proxy.lan:3128"],
  ["a.com", { no_proxy: "a.com:80" }, "proxy.lan:3128"],
  ["a.com", { no_proxy: "*" }, undefined],
  ["a.com", { HTTPS_PROXY: "", ALL_PROXY: "all.lan:1" }, "all.lan:1"],
])("%s with %j goes by way of %s", ([host, env, proxy]) => {
  expect(upstreamProxyFor({ host, port: 443 }, true, { HTTPS_PROXY: "proxy.lan:3128", ...env })?.host).toBe(proxy);
});

test.for([
  ["https://git.lan/api/npm/@a%2fb", "secret"],
  ["https://git.lan/api/npm-other/a", undefined],
  ["https://git.lan/api/npm/../users", undefined],
  ["https://git.lan/api/npm/..%2Fusers", undefined],
  ["https://git.lan/api/npm/-/npm/v1/tokens", undefined],
  ["https://git.lan:8443/api/npm/a", undefined],
  ["http://git.lan/api/npm/a", undefined],
])("a download of %s carries the token %s", ([url, authorization]) => {
  const registries = registryAt("https://git.lan/api/npm", "secret");
  expect(downloadHeaders(registries, new URL(url), { "x-http-method-override": "PUT" }, true)).toEqual({
    authorization,
  });
});

test.for([
  [{ kernel: "4.4.0-19041-Microsoft" }, "wsl --set-version"],
  [{ inContainer: true }, "--security-opt seccomp=unconfined"],
  [{ appArmorRestricts: true, kernel: "6.6.87-microsoft-standard-WSL2" }, "apparmor_parser"],
  [{ switchedOff: "user.max_user_namespaces=15000" }, "sudo sysctl -w user.max_user_namespaces=15000"],
])("a host with %j is told to run %s", ([facts, command]) => {
  expect(namespaceFault("denied", { kernel: "6.8.0", ...facts }, "/usr/bin/bwrap").next).toContain(command);
});

test("each platform gets its own sandbox, and Windows is sent to WSL 2", () => {
  expect(["linux", "darwin"].map((platform) => sandboxTypeOn(platform, "auto"))).toEqual(["bubblewrap", "seatbelt"]);
  expect(() => sandboxTypeOn("darwin", "bubblewrap")).toThrow("does not work on darwin");
  expect(() => sandboxTypeOn("win32", "auto")).toThrow(
    expect.objectContaining({ next: expect.stringContaining("WSL 2") }),
  );
});
