import { Octokit } from "@octokit/core";
import { paginateRest, type PaginateInterface } from "@octokit/plugin-paginate-rest";
import { retry } from "@octokit/plugin-retry";
import { throttling } from "@octokit/plugin-throttling";
import { JidokaError, messageOf } from "../../core/errors.js";
import type { Redactor } from "../../core/redact.js";
import { headline } from "../../core/text.js";
import { currentFence, type Fence } from "../../system/fence.js";
import { fetchOutside } from "../../system/http.js";
import type { Address } from "../address.js";
import type { Credentials } from "../credentials.js";
import { ForgeUnavailable } from "../forge.js";

/** The most that GitHub gives in a page. */
export const PAGE = 100;

const REQUEST_TIMEOUT_MS = 60_000;
const CACHED_REPLIES = 500;
const NOT_RETRIED = [400, 401, 403, 404, 405, 409, 410, 422, 429, 451];

/** GitHub understood, and said no. */
export class Refusal extends JidokaError {
  constructor(
    readonly status: number,
    readonly reason: string,
    asked: string,
  ) {
    const access = "Check that the login is still valid and may write to this repository.";
    const message = `GitHub refused ${asked} (${status}): ${reason}`;
    super("forge_refused", { message, next: [401, 403, 404].includes(status) ? access : undefined });
  }
}

/** For `catch`: these refusals are an answer, and not a fault. */
export const unless =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!(error instanceof Refusal && statuses.includes(error.status))) throw error;
  };

interface Failure {
  status?: number;
  response?: { headers: Record<string, string | number | undefined> };
}

/** When a rate limit ends, by GitHub's rules in their order. Undefined if the failure is not one. */
function limitEnd({ status, response }: Failure, message: string, now: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const { "retry-after": after, "x-ratelimit-remaining": left, "x-ratelimit-reset": reset } = response?.headers ?? {};
  if (Number(after) >= 0) return now + Number(after) * 1000;
  if (left === "0" && Number(reset) > 0) return Math.max(Number(reset) * 1000, now + 1000);
  return status === 429 || /rate limit/i.test(message) ? now + 60_000 : undefined;
}

export interface Client extends Pick<Octokit, "request" | "graphql"> {
  paginate: PaginateInterface;
  token(): Promise<string>;
}

const fetchBehind = (fence: Fence | undefined) => (url: string, init: RequestInit) =>
  fetchOutside(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }, fence);

function octokitFor({ api, hosted }: Address, auth: object): Octokit & { paginate: PaginateInterface } {
  const quiet = () => {};
  const octokit = new (Octokit.plugin(paginateRest, retry, throttling))({
    baseUrl: api,
    userAgent: "jidoka",
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    ...auth,
    request: { fetch: fetchBehind(undefined) },
    retry: { retries: 1, doNotRetry: NOT_RETRIED },
    // It spaces out writes, as GitHub's own service asks. A limit that is hit parks the run, and is not slept through.
    throttle: hosted ? { onRateLimit: () => false, onSecondaryRateLimit: () => false } : { enabled: false },
  });
  type Reply = Awaited<ReturnType<Octokit["request"]>>;
  const replies = new Map<string, Reply>();
  let quietUntil = 0;

  octokit.hook.wrap("request", async (send, options) => {
    if (Date.now() < quietUntil) throw new ForgeUnavailable("GitHub's rate limit is spent.", quietUntil);
    const { url, method } = octokit.request.endpoint.parse(options);
    const cached = method === "GET" ? replies.get(url) : undefined;
    if (cached) options.headers["if-none-match"] = cached.headers.etag;
    // A write whose reply was lost may have happened. Its fence goes with it, since the throttle's queue mixes callers.
    if (method !== "GET") options.request = { ...options.request, retries: 0, fetch: fetchBehind(currentFence()) };
    try {
      const reply = await send(options);
      if (method !== "GET") return reply;
      // Octokit hands on a body that was cut short as text.
      if (typeof reply.data !== "object" && !url.endsWith("/logs")) throw new Error("an empty or broken reply");
      if (replies.size >= CACHED_REPLIES) replies.clear();
      // An ETag stands for a page's content, so that of a full last page would hide the page that comes after it.
      const full = Array.isArray(reply.data) && reply.data.length >= PAGE && !reply.headers.link?.includes('"next"');
      if (reply.headers.etag && typeof reply.data === "object" && !full) replies.set(url, structuredClone(reply));
      else replies.delete(url);
      return reply;
    } catch (error) {
      const { status = 500 } = error as Failure;
      if (status === 304 && cached) return structuredClone(cached);
      const reason = headline(messageOf(error).replace(/ - https?:\S+$/, ""), 300);
      const until = limitEnd(error as Failure, reason, Date.now());
      if (until !== undefined) throw new ForgeUnavailable("GitHub's rate limit is spent.", (quietUntil = until));
      if (status >= 500) throw new ForgeUnavailable(`GitHub did not answer: ${reason}`);
      throw new Refusal(status, reason, `${method} ${new URL(url).pathname}`);
    }
  });
  return octokit;
}

async function appClient(address: Address, app: { appId: string; privateKey: string }) {
  const { createAppAuth } = await import("@octokit/auth-app");
  const { createPrivateKey } = await import("node:crypto");
  try {
    createPrivateKey(app.privateKey.replaceAll("\\n", "\n"));
  } catch {
    const next = "Set it to the text of the App's .pem file.";
    throw new JidokaError("no_forge_login", { message: "JIDOKA_GITHUB_APP_KEY is not a private key.", next });
  }
  const { owner, repo } = address;
  const asApp = octokitFor(address, { authStrategy: createAppAuth, auth: app });
  const { data } = await asApp.request("GET /repos/{owner}/{repo}/installation", { owner, repo });
  const octokit = octokitFor(address, { authStrategy: createAppAuth, auth: { ...app, installationId: data.id } });
  return { octokit, login: `${data.app_slug}[bot]` };
}

/** A client, and the login that it acts as if that is already known. */
export async function connect(address: Address, credentials: Credentials, redactor: Redactor) {
  const { octokit, login } =
    "token" in credentials
      ? { octokit: octokitFor(address, { auth: credentials.token }), login: undefined }
      : await appClient(address, credentials);
  const client: Client = {
    request: octokit.request,
    graphql: octokit.graphql,
    paginate: octokit.paginate,
    async token() {
      const { token } = (await octokit.auth({ type: "installation" })) as { token: string };
      redactor.add([token]);
      return token;
    },
  };
  await client.token();
  return { client, login };
}

/** A GraphQL call. Its errors come with status 200, so they are sorted here. */
export function query<T>(client: Client, text: string, variables: Record<string, unknown>): Promise<T> {
  return client.graphql<T>(text, variables).catch((error: unknown) => {
    const [first] = (error as { errors?: { type?: string; message: string }[] }).errors ?? [];
    if (!first) throw error;
    if (first.type === "RATE_LIMITED") throw new ForgeUnavailable(first.message, Date.now() + 60_000);
    throw new Refusal(422, first.message, "a GraphQL call");
  });
}
