import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { chatGptToken } from "./real-clis.js";

const HOUR = 3600;

/** A login service whose refresh tokens work once. Using a spent one revokes the login, as the vendors' do. */
export async function loginServer() {
  const state = { refresh: "refresh-token-0", access: undefined, renewals: 0, revoked: false, status: 200 };
  const server = createServer(async (request, response) => {
    const { grant_type, refresh_token, client_id } = await json(request);
    if (state.status !== 200) return response.writeHead(state.status).end("{}");
    state.revoked ||= refresh_token !== state.refresh;
    if (state.revoked || grant_type !== "refresh_token" || !client_id)
      return response.writeHead(400).end('{"error":"invalid_grant"}');
    state.refresh = `refresh-token-${++state.renewals}`;
    state.access = request.url.includes("codex")
      ? chatGptToken(`access-${state.renewals}`)
      : `sk-ant-oat-access-${state.renewals}`;
    response.end(JSON.stringify({ access_token: state.access, refresh_token: state.refresh, expires_in: 8 * HOUR }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  // pi has no setting for the address, so its fetch is pointed here.
  const redirect = `const real=fetch;Object.defineProperty(globalThis,"fetch",{get:()=>(to,init)=>real(String(to).endsWith("/oauth/token")?"${url}/pi":to,init),set(){}})`;
  return Object.assign(state, {
    url,
    /** Variables that send a CLI's renewals here. */
    env: (type) =>
      ({
        claude: { JIDOKA_CLAUDE_TOKEN_URL: `${url}/claude` },
        codex: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/codex` },
        pi: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(redirect)}` },
      })[type],
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  });
}
