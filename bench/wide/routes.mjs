// Every route of the API. The queue is paused meanwhile, so that a request's cost is its own.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { asking, flagged, sample } from "./commands.mjs";

const DAY_MS = 86_400_000;
const PASSWORD = "a password for the benchmark";

export async function served(site) {
  if (!site.paused) await sample(site).then(() => site.jidoka("pause"));
  site.paused = true;
  return site.server();
}

/** What most routes are asked about. */
const known = (site) =>
  (site.known ??= (async () => {
    const { run, work } = await sample(site);
    const { repositories } = await site.api("GET", "/api/repositories");
    const body = { name: "All", repositories: repositories.map(({ id }) => id) };
    const { id } = await site.api("POST", "/api/projects", body);
    const { repository, phases } = await site.api("GET", `/api/runs/${run}`);
    return { run, work, id, repository, key: phases.find(({ role }) => role === "builder").key };
  })());

/** `fields` gives the parameters beside the usual ones: those of the address, and the body. */
function route(name, fields = () => ({})) {
  const [method, address] = name.split(" ");
  const prepare = async (site) => {
    const { pid } = await served(site);
    const given = await fields(site);
    const values = { ...(await known(site)), since: Date.now() - DAY_MS, ...given };
    const path = address.replace(/:(\w+)/g, (_, word) => encodeURIComponent(values[word]));
    const body = Object.fromEntries(Object.entries(given).filter(([word]) => !address.includes(`:${word}`)));
    const act = async () => (await site.request(method, path, body)).arrayBuffer();
    return Object.assign(act, { pid, repeats: method === "GET" ? 10 : 1 });
  };
  return [name, prepare];
}

const READS = `/health /api/me /api/runs /api/runs?status=rejected /api/runs?search=none /api/runs/:run
  /api/runs/:run/phase?key=:key /api/runs/:run/file?key=:key&kind=log&name=agent.log /api/runs/:run/diff
  /api/runs/:run/receipt /api/inbox?since=:since /api/inbox /api/works /api/works?project=:id /api/works/:work /api/activity
  /api/repositories /api/projects /api/projects/:id /api/queue /api/approvals /api/backlogs
  /api/workflows?repository=:repository /api/merges /api/deployments /api/providers /api/runners /api/usage /api/usage.csv
  /api/people /api/tokens /api/settings /api/openapi.json`;

const waiting = async (site) => ({ run: (await asking(site)).run });
const shown = async (site) => {
  const { run, wait } = await asking(site);
  return { run, subject: wait.subject, reason: "Seen." };
};
const invited = async (site) => {
  const name = randomUUID();
  const { link } = await site.api("POST", "/api/people", { name, role: "viewer" });
  return { name, token: link.split("#")[1] };
};
const joined = async (site) => {
  const { name, token } = await invited(site);
  const response = await site.request("POST", "/auth/join", { token, password: PASSWORD }, { cookie: "" });
  return { name, cookie: response.headers.get("set-cookie").split(";")[0] };
};
const project = () => ({ name: randomUUID(), repositories: [] });
const token = () => ({ label: randomUUID(), role: "viewer" });

/** A request of somebody other than the owner, whose session must last. */
const asGuest = (path, guest) => async (site) => {
  const { pid } = await served(site);
  const { body, cookie = "" } = await guest(site);
  return Object.assign(() => site.request("POST", path, body, { cookie }), { pid });
};

export const ROUTES = {
  "serve, from start to stop": async (site) => {
    await served(site);
    await site.stopServer();
    return () => site.server().then(() => site.stopServer());
  },
  "serve, CPU of 3 idle seconds": async (site) => Object.assign(() => sleep(3000), await served(site)),
  "GET /api/usage, the first after a start": async (site) => {
    await site.stopServer();
    return Object.assign(() => site.api("GET", "/api/usage"), await served(site));
  },
  ...Object.fromEntries([
    ...READS.split(/\s+/).map((path) => route(`GET ${path}`)),
    route("GET /api/import?folder=:folder", (site) => ({ folder: site.root })),
    route("POST /api/runs", async (site) => ({ repository: (await known(site)).repository, task: "Make a change" })),
    route("POST /api/runs/:run/approve", shown),
    route("POST /api/runs/:run/reject", shown),
    route("POST /api/runs/:run/waive", async (site) => {
      const { run, findings } = await flagged(site);
      return { run, finding: findings[0].id, class: "intended", reason: "Yes." };
    }),
    route("POST /api/runs/:run/note", async (site) => ({ ...(await waiting(site)), text: "A note." })),
    route("POST /api/runs/:run/revise", async (site) => ({ run: (await flagged(site)).run, message: "Once more" })),
    ...["resume", "retry", "cancel"].map((act) => route(`POST /api/runs/:run/${act}`, waiting)),
    route("POST /api/projects", project),
    route("DELETE /api/projects/:id", (site) => site.api("POST", "/api/projects", project())),
    route("POST /api/import", (site) => ({ paths: [site.repo] })),
    route("POST /api/queue/pause", () => ({ paused: true })),
    route("POST /api/providers/retry"),
    route("POST /api/people", () => ({ name: randomUUID(), role: "viewer" })),
    route("DELETE /api/people/:name", async (site) => ({ name: (await invited(site)).name })),
    route("POST /api/tokens", token),
    route("DELETE /api/tokens/:id", async (site) => {
      await site.api("POST", "/api/tokens", token());
      return { id: (await site.api("GET", "/api/tokens")).tokens[0].id };
    }),
    route("POST /api/settings", () => ({ parallel: 4, perRepository: 2 })),
  ]),
  "POST /auth/join": asGuest("/auth/join", async (site) => ({
    body: { token: (await invited(site)).token, password: PASSWORD },
  })),
  "POST /auth/sign-in": asGuest("/auth/sign-in", async (site) => ({
    body: { name: (await joined(site)).name, password: PASSWORD },
  })),
  "POST /auth/sign-out": asGuest("/auth/sign-out", joined),
  "GET /api/events, to a run's first": async (site) => {
    const [{ pid }, { run }] = [await served(site), await sample(site)];
    const act = async () => {
      for await (const chunk of (await site.request("GET", `/api/events?after=0&run=${run}`)).body)
        if (Buffer.from(chunk).includes("data:")) break;
    };
    return Object.assign(act, { pid, repeats: 10 });
  },
};
