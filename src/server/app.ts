import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { compress } from "hono/compress";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { explain, JidokaError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { redeem } from "../factory/people/credentials.js";
import { readText } from "../system/files.js";
import { packageFile } from "../system/package.js";
import type { Route } from "./contract/route.js";
import { type RouteName, ROUTES } from "./contract/routes.js";
import { admit, ownPagesOnly, type Site, startSession, strictHeaders } from "./guards.js";
import { HANDLERS } from "./handlers.js";
import { webhooks } from "./webhooks.js";

const BODY_LIMIT = 8 << 20;

const STATUSES: [RegExp, ContentfulStatusCode][] = [
  [/^(not_signed_in|wrong_password|spent_link)$/, 401],
  [/^(viewer|foreign_)/, 403],
  [/^unknown_/, 404],
  [/^(changed_since_shown|already_decided|nothing_to_|run_busy|last_owner|name_taken)/, 409],
  [/too_large$/, 413],
  [/^too_many_attempts$/, 429],
  [/^internal$/, 500],
  [/^not_built$/, 503],
];

const caching =
  (rule: string): MiddlewareHandler =>
  (context, next) => {
    context.header("Cache-Control", rule);
    return next();
  };

const badRequest = (message: string) => new JidokaError("bad_request", { message });

async function bodyOf({ req }: Context): Promise<object> {
  // A form on another site cannot send this type, even from a browser that leaves Origin out.
  if (!req.header("content-type")?.toLowerCase().startsWith("application/json"))
    throw badRequest("Send the body with Content-Type: application/json.");
  const body: unknown = await req.json().catch(() => undefined);
  if (typeof body === "object" && body !== null) return body;
  throw badRequest("The body is not a JSON object.");
}

async function answer(site: Site, name: RouteName, context: Context): Promise<Response> {
  const route: Route = ROUTES[name];
  const caller = await admit(site, context, route.access);
  const given = route.method === "POST" ? await bodyOf(context) : context.req.query();
  const { data, error } = route.input.safeParse({ ...given, ...context.req.param() });
  if (error)
    throw badRequest(clip(error.issues.map(({ path, message }) => [...path, message].join(": ")).join("\n"), 4000));
  const reply = await HANDLERS[name]({ ...site, context, caller }, data as never);
  return reply instanceof Response ? reply : context.json(reply ?? {});
}

function refuse({ factory, say }: Site, error: Error, context: Context): Response {
  const code = error instanceof JidokaError ? error.code : "internal";
  if (code === "internal") say(factory.redactor.text(`${context.req.method} ${context.req.path}: ${error.stack}`));
  const message = code === "internal" ? "The server met a fault. Its log has the cause." : explain(error);
  const status = STATUSES.find(([pattern]) => pattern.test(code))?.[1] ?? 400;
  return context.json({ error: { code, message: factory.redactor.text(message) } }, status);
}

/** Every other address is the browser app's, which holds no data until it has signed in. */
function addPages(app: Hono): void {
  const root = packageFile("dist/web");
  app.get("/assets/*", compress(), caching("public, max-age=31536000, immutable"), (context, next) =>
    serveStatic({ root })(context, next),
  );
  app.all("/assets/*", (context) => context.text("Not found", 404, { "Cache-Control": "no-store" }));
  app.get("*", (context) => {
    const page = readText(`${root}/index.html`);
    if (page) return context.html(page);
    throw new JidokaError("not_built", { message: "The browser app is not built.", next: "Run: npm run build" });
  });
}

export function createApp(site: Site): Hono {
  const app = new Hono();
  app.onError((error, context) => refuse(site, error, context));
  // Signed and not signed in, so it may arrive through a tunnel under any name.
  app.route("/", webhooks(site.factory));
  const onError = () => {
    throw new JidokaError("too_large", { message: "The body is larger than the limit of 8 MB." });
  };
  app.use(strictHeaders, ownPagesOnly(site), bodyLimit({ maxSize: BODY_LIMIT, onError }), caching("no-store"));
  for (const name of Object.keys(ROUTES) as RouteName[])
    app.on(ROUTES[name].method, ROUTES[name].path, (context) => answer(site, name, context));
  app.get("/auth/link", async (context) => {
    const owner = await redeem(site.factory.ledger, "link", context.req.query("token") ?? "");
    if (owner) await startSession(site, context, owner);
    return context.redirect(owner ? "/" : "/?link=spent");
  });
  app.all("/api/*", async (context) => {
    await admit(site, context, "viewer");
    const message = `There is no ${context.req.method} ${context.req.path}.`;
    throw new JidokaError("unknown_route", { message, next: "See /api/openapi.json" });
  });
  addPages(app);
  return app;
}
