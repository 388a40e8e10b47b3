import { headline } from "../../core/text.js";
import { type Deployment, type DeploymentState, type Forge, ForgeUnavailable } from "../forge.js";
import { type Client, PAGE } from "./client.js";
import type { Place } from "./issues.js";

/** An `inactive` deployment is over: a later one has taken its place. */
const STATES: Record<string, DeploymentState> = {
  success: "success",
  inactive: "success",
  failure: "failure",
  error: "failure",
};

function deploymentOf(reply: { id: number | bigint; sha: string; payload: unknown; created_at: string }): Deployment {
  const { jidoka: mark } = Object(reply.payload) as { jidoka?: string };
  return { id: Number(reply.id), commit: reply.sha, mark, createdAt: Date.parse(reply.created_at) };
}

export function deploymentsOn(client: Client, place: Place) {
  return {
    async deployments(environment) {
      const listed = { ...place, environment, per_page: PAGE };
      return (await client.request("GET /repos/{owner}/{repo}/deployments", listed)).data.map(deploymentOf);
    },
    async createDeployment({ environment, commit: ref, mark }) {
      // By default GitHub would merge the default branch into the commit, and wait for statuses that it never gets.
      const exactly = { auto_merge: false, required_contexts: [], payload: { jidoka: mark } };
      const asked = { ...place, ref, environment, ...exactly };
      const { data } = await client.request("POST /repos/{owner}/{repo}/deployments", asked);
      if ("id" in data) return deploymentOf(data);
      throw new ForgeUnavailable(`GitHub made no deployment: ${data.message}`);
    },
    async deploymentState(deployment_id) {
      const route = "GET /repos/{owner}/{repo}/deployments/{deployment_id}/statuses";
      const all = await client.paginate(route, { ...place, deployment_id, per_page: PAGE });
      const [latest] = all.toSorted((a, b) => Number(b.id) - Number(a.id));
      return { state: STATES[latest?.state ?? ""] ?? "in_progress", description: latest?.description ?? "" };
    },
    async setDeploymentState(deployment_id, { state, description }) {
      const route = "POST /repos/{owner}/{repo}/deployments/{deployment_id}/statuses";
      await client.request(route, { ...place, deployment_id, state, description: headline(description, 140) });
    },
  } satisfies Partial<Forge>;
}
