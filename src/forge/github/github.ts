import type { Redactor } from "../../core/redact.js";
import type { Address } from "../address.js";
import type { Credentials } from "../credentials.js";
import type { Forge } from "../forge.js";
import { checksOn } from "./checks.js";
import { connect, unless } from "./client.js";
import { deploymentsOn } from "./deployments.js";
import { issuesOn } from "./issues.js";
import { pullsOn } from "./pulls.js";

/** The one token that may not ask who it is. */
const ACTIONS_LOGIN = "github-actions[bot]";

export async function openGitHub(address: Address, credentials: Credentials, redactor: Redactor): Promise<Forge> {
  const { owner, repo, gitUrl } = address;
  const place = { owner, repo };
  const connection = await connect(address, credentials, redactor);
  const { client } = connection;
  let { login } = connection;
  return {
    name: `${owner}/${repo}`,
    gitUrl,
    ...issuesOn(client, place),
    ...pullsOn(client, place),
    ...checksOn(client, place),
    ...deploymentsOn(client, place),
    async gitEnvironment(inherited) {
      const basic = Buffer.from(`x-access-token:${await client.token()}`).toString("base64");
      redactor.add([basic]);
      const header = `http.${gitUrl}.extraHeader`;
      // The empty values drop a header and helpers that the user's config would add.
      const settings = gitUrl.startsWith("http")
        ? [
            [header, ""],
            [header, `Authorization: Basic ${basic}`],
            ["credential.helper", ""],
          ]
        : [];
      // The user's own numbered settings, such as a container's `safe.directory`, come first.
      const first = Number(inherited.GIT_CONFIG_COUNT) || 0;
      const variables = settings.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${first + at}`, key],
        [`GIT_CONFIG_VALUE_${first + at}`, value],
      ]);
      const stall = { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: "120" };
      return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + settings.length), ...stall };
    },
    self: async () => (login ??= (await client.request("GET /user").catch(unless(403)))?.data.login ?? ACTIONS_LOGIN),
    defaultBranch: async () => (await client.request("GET /repos/{owner}/{repo}", place)).data.default_branch,
    async mayWrite({ login: username, bot }) {
      if (bot) return false;
      const reply = await client
        .request("GET /repos/{owner}/{repo}/collaborators/{username}/permission", { ...place, username })
        .catch(unless(404));
      return reply?.data.permission === "admin" || reply?.data.permission === "write";
    },
  };
}
