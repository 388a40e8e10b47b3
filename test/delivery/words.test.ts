import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ciVerdict, commandIn, defused } from "../../src/core/delivery.js";
import { runsNamedIn, withoutTrailers } from "../../src/delivery/trailers.js";
import { addressOf } from "../../src/forge/address.js";

const seeded = { seed: 7 };

describe("a remote", () => {
  test.for([
    ["https://github.com/acme/shop.git", "https://api.github.com", "https://github.com/acme/shop.git"],
    ["https://me:made-up@GitHub.com/acme/shop/", "https://api.github.com", "https://github.com/acme/shop.git"],
    ["git@github.com:acme/shop.git", "https://api.github.com", "git@github.com:acme/shop.git"],
    ["ssh://git@ssh.github.com:443/acme/shop", "https://api.github.com", "ssh://git@ssh.github.com:443/acme/shop"],
    ["https://acme.ghe.com/acme/shop", "https://api.acme.ghe.com", "https://acme.ghe.com/acme/shop.git"],
    ["git@code.example:acme/shop", "https://code.example/api/v3", "git@code.example:acme/shop"],
  ])("%s has its API at %s", ([remote, api, gitUrl]) => {
    expect(addressOf(remote)).toMatchObject({ owner: "acme", repo: "shop", api, gitUrl });
  });

  test("behind an SSH alias takes the host that it is given", () => {
    expect(addressOf("work:acme/shop", "github.com")).toMatchObject({ hosted: true, gitUrl: "work:acme/shop" });
  });

  test.for(["git@github.com:acme/shop", "ssh://git@ssh.github.com:443/acme/shop"])("%s is no alias", (remote) => {
    expect(addressOf(remote, "code.example").api).toBe("https://api.github.com");
  });

  test.for([undefined, "/srv/shop.git", "http://code.example/acme/shop", "https://code.example/a/b/c", "ext::sh -c x"])(
    "%s is refused",
    (remote) => expect(() => addressOf(remote)).toThrow(expect.objectContaining({ code: "no_forge" })),
  );
});

test.for([
  ["/jidoka", { verb: "work", words: "" }],
  ["\uFEFF /Jidoka  Approve.\r\n\r\nThanks", { verb: "approve", words: "Thanks" }],
  ["/jidoka approve only if it is quick", { verb: "work", words: "approve only if it is quick" }],
  ["/jidoka cancel orders in bulk", { verb: "work", words: "cancel orders in bulk" }],
  ["/jidoka reject: too slow", { verb: "reject", words: "too slow" }],
  ["/jidokas", undefined],
  ["> /jidoka approve", undefined],
  ["<!-- jidoka:status -->\n/jidoka approve", undefined],
])("the comment %j is read as it is meant", ([body, command]) => expect(commandIn(body)).toEqual(command));

test("defused text never mentions or closes, and defusing it again changes nothing", () => {
  const pieces = [
    "fixes",
    "Closed",
    "resolve",
    ":",
    " ",
    "\n",
    "#12",
    "a/b#3",
    "GH-4",
    "https://github.com/a/b/issues/5",
    "@",
    "_",
    "bob",
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 8 }), (parts) => {
      const text = defused(parts.join(""));
      expect(text).not.toMatch(/\b(fixes|closed|resolve):?\s+(#\d|a\/b#\d|GH-\d|https:)|(^|\W)@[a-z]/i);
      expect(defused(text)).toBe(text);
    }),
    { ...seeded, numRuns: 2000 },
  );
  expect(defused("Fix the parser for me@example.com, as in #12")).toBe("Fix the parser for me@example.com, as in #12");
});

test("CI is green only with a pass, no failure, nothing pending and every required check", () => {
  const name = fc.constantFrom("a", "b", "c");
  const check = fc.record({ name, state: fc.constantFrom("passed", "skipped", "pending", "failed") });
  fc.assert(
    fc.property(fc.array(check, { maxLength: 3 }), fc.array(name, { maxLength: 2 }), (checks, required) => {
      const states = new Set(checks.map(({ state }) => state));
      const verdict = ciVerdict(checks, required, true);
      expect(verdict === "red").toBe(states.has("failed"));
      if (verdict !== "green") return;
      expect([states.has("passed"), states.has("pending")]).toEqual([true, false]);
      expect(checks.map((each) => each.name)).toEqual(expect.arrayContaining(required));
    }),
    seeded,
  );
  expect([ciVerdict([], [], true), ciVerdict([], [], false), ciVerdict([], ["a"], false)]).toEqual([
    "pending",
    "green",
    "pending",
  ]);
});

test("no words of an agent's make a run count as landed, and a squashed trailer does", () => {
  const pieces = ["Jidoka-Run: abc", "Jido", "ka-Run: abc", "see", " ", "\t", "\n", "\r", "\x01", "\u00a0", "\u2028"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 6 }), (parts) => {
      const committed = withoutTrailers(parts.join("")).replace(/[^\P{Cc}\n\t]/gu, "");
      expect(runsNamedIn(committed)).not.toContain("abc");
    }),
    { ...seeded, numRuns: 3000 },
  );
  expect(runsNamedIn("Squashed commit of the following:\n\n    Jidoka-Run: abc\r\n")).toContain("abc");
});
