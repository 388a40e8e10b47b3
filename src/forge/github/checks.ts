import type { CiCheck, Forge } from "../forge.js";
import { type Client, PAGE, unless } from "./client.js";
import type { Place } from "./issues.js";

/** Any other conclusion, a cancelled run and one of a kind unknown here too, is a failure. */
const CONCLUSIONS: Record<string, CiCheck["state"]> = { success: "passed", neutral: "skipped", skipped: "skipped" };
const STATUSES: Record<string, CiCheck["state"]> = { success: "passed", pending: "pending" };

const lines = (...texts: (string | null | undefined)[]) => texts.filter(Boolean).join("\n");

export function checksOn(client: Client, place: Place) {
  const paged = { ...place, per_page: PAGE };

  async function jobLog(job_id: number): Promise<string> {
    const reply = await client
      .request("GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs", { ...place, job_id })
      .catch(unless(403, 404, 410));
    const data: unknown = reply?.data;
    const text = data instanceof ArrayBuffer ? new TextDecoder().decode(data) : String(data ?? "");
    return text.replace(/^\S+Z /gm, "");
  }

  async function checkRuns(ref: string): Promise<CiCheck[]> {
    const runs = await client.paginate("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", { ...paged, ref });
    return runs.map(({ id, name, status, conclusion, output, app }) => ({
      name,
      state: status === "completed" ? (CONCLUSIONS[conclusion ?? ""] ?? "failed") : "pending",
      evidence: async () =>
        lines(
          output.title,
          output.summary,
          output.text,
          app?.slug === "github-actions" ? await jobLog(Number(id)) : "",
        ),
    }));
  }

  async function statuses(ref: string): Promise<CiCheck[]> {
    const all = await client.paginate("GET /repos/{owner}/{repo}/commits/{ref}/statuses", { ...paged, ref });
    // Newest first, and the newest of each name counts.
    return [...new Map(all.toReversed().map((each) => [each.context, each])).values()].map((each) => ({
      name: each.context,
      state: STATUSES[each.state] ?? "failed",
      evidence: async () => lines(each.description, each.target_url),
    }));
  }

  return {
    checks: async (commit) => [...(await checkRuns(commit)), ...(await statuses(commit))],
    async requiredChecks(branch) {
      const { data } = await client.request("GET /repos/{owner}/{repo}/branches/{branch}", { ...place, branch });
      // Some plans have no rulesets.
      const rules = await client
        .paginate("GET /repos/{owner}/{repo}/rules/branches/{branch}", { ...paged, branch })
        .catch(unless(403, 404));
      const ruled = (rules ?? []).flatMap((rule) =>
        rule.type === "required_status_checks" ? (rule.parameters?.required_status_checks ?? []) : [],
      );
      return [...(data.protection.required_status_checks?.contexts ?? []), ...ruled.map(({ context }) => context)];
    },
  } satisfies Partial<Forge>;
}
