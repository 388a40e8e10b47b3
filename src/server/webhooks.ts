import { verify } from "@octokit/webhooks-methods";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { parseRecord, record, string } from "../core/json.js";
import type { Factory } from "../factory/factory.js";
import { inboxWriter } from "../intake/github/inbox.js";

export const WEBHOOK_PATH = "/webhooks/github";

/** The events that jidoka listens for are far smaller. */
const BODY_LIMIT = 2 << 20;

function repositoryIn(body: string): string | undefined {
  const payload = parseRecord(body);
  return payload && string(record(payload.repository).full_name).toLowerCase();
}

/**
 * GitHub's webhooks. Its signature stands in for a sign-in. A webhook only says which repository to look at, so one
 * that comes twice, late or out of order does no harm.
 */
export function webhooks({ env, ledger }: Pick<Factory, "env" | "ledger">): Hono {
  const store = inboxWriter(ledger);
  const refusal = (code: string, message: string) => ({ error: { code, message } });
  const limit = bodyLimit({
    maxSize: BODY_LIMIT,
    onError: (context) => context.json(refusal("too_large", "The body is larger than 2 MB."), 413),
  });
  return new Hono().post(WEBHOOK_PATH, limit, async (context) => {
    const secret = env.JIDOKA_WEBHOOK_SECRET;
    const [signature, id, event] = ["hub-signature-256", "github-delivery", "github-event"].map((name) =>
      context.req.header(`x-${name}`),
    );
    const body = await context.req.text();
    if (!secret || !signature || !body || !(await verify(secret, body, signature)))
      return context.json(refusal("bad_signature", "The signature does not match JIDOKA_WEBHOOK_SECRET."), 401);
    const forge = repositoryIn(body);
    if (forge === undefined || !id || !event)
      return context.json(refusal("bad_webhook", "Set the webhook's content type to application/json."), 400);
    await store({ id, event, forge, received_at: Date.now() });
    return context.json({ stored: id }, 202);
  });
}
