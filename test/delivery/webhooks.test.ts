import { expect, test } from "vitest";
import { openFactory } from "../../src/factory/factory.js";
import { WEBHOOK_PATH, webhooks } from "../../src/server/webhooks.js";
import { NAME, signed, WEBHOOK_SECRET } from "../support/fake-github.js";
import { scratch } from "../support/scratch.js";

const BODY = JSON.stringify({ action: "labeled", issue: { title: "Größe ✓" }, repository: { full_name: NAME } });

async function receiver(env = { JIDOKA_WEBHOOK_SECRET: WEBHOOK_SECRET }) {
  const folder = scratch();
  const factory = await openFactory({ JIDOKA_HOME: folder.path, ...env });
  const app = webhooks(factory);
  return {
    post: async (request) => (await app.request(WEBHOOK_PATH, request)).status,
    stored: () => factory.ledger.selectFrom("inbox").selectAll().execute(),
    [Symbol.asyncDispose]: () => factory.ledger.destroy().finally(folder[Symbol.dispose]),
  };
}

test("a webhook that is forged, unsigned, oversized or not JSON is refused, and nothing is stored", async () => {
  await using hooks = await receiver();
  const requests = [
    signed(BODY, { secret: "another" }),
    { ...signed(BODY), body: `${BODY} ` },
    { method: "POST", body: BODY },
    signed(""),
    signed(" ".repeat(3 << 20)),
    signed("payload=%7B%7D"),
  ];
  expect(await Promise.all(requests.map(hooks.post))).toEqual([401, 401, 401, 401, 413, 400]);
  expect(await hooks.stored()).toEqual([]);
});

test("with no secret set, every webhook is refused", async () => {
  await using hooks = await receiver({});
  expect(await hooks.post(signed(BODY, { secret: "" }))).toBe(401);
});

test("a burst of 1,000 is stored whole, and a redelivery once", async () => {
  await using hooks = await receiver();
  const ids = Array.from({ length: 1100 }, (_, at) => String(at % 1000));
  expect(new Set(await Promise.all(ids.map((id) => hooks.post(signed(BODY, { id })))))).toEqual(new Set([202]));
  expect(await hooks.stored()).toHaveLength(1000);
});
