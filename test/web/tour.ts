import { expect } from "vitest";
import { seriousFaults } from "./support.js";

/** Every page of the demo: its address, and words that only its real data can put there. */
export async function pagesOf(page, url) {
  const ask = async (path) => (await page.request.get(`${url}/api/${path}`)).json();
  const [{ runs }, { projects }] = await Promise.all([ask("runs"), ask("projects")]);
  const about = (word) => runs.find(({ title }) => title.includes(word));
  const coupons = `/runs/${about("coupons").run}`;
  const { phases } = await ask(coupons.slice(1));
  const phase = (lane) => encodeURIComponent(phases.find((each) => each.lane === lane && each.key.includes("/")).key);
  return {
    inbox: ["/", "Which exchange rates"],
    works: ["/works", "Fix isLeapYear"],
    work: [`/works/${about("coupons").work}`, "What is wanted"],
    run: [coupons, "200K"],
    waiting: [`/runs/${about("gift card").run}`, "Selling cards"],
    agent: [`${coupons}?phase=${phase("agent")}`, "Tool calls"],
    gates: [`${coupons}?phase=${phase("code")}`, "Gates"],
    diff: [`${coupons}?tab=diff`, "Refuted: Both dates"],
    receipt: [`${coupons}?tab=receipt`, "Verified by code"],
    sprint: [`/runs/${about("shipping").run}?tab=ledger`, "audit → closed"],
    projects: ["/projects", "Storefront"],
    project: [`/projects/${projects[0].id}`, "Fix isLeapYear"],
    repositories: ["/repositories", "cost unknown"],
    import: ["/import", "Find repositories"],
    activity: ["/activity", "Number each order"],
    queue: ["/queue", "Pause the queue"],
    backlog: ["/backlog", "Print an invoice"],
    workflows: ["/workflows?name=change", "plan-build-test"],
    approvals: ["/approvals", "gift card"],
    merges: ["/merges", "shop → next"],
    results: ["/results", "Refuse expired coupons"],
    usage: ["/usage", "demo/script-large"],
    providers: ["/providers", "Last 7 days"],
    runners: ["/runners", "This server"],
    people: ["/people", "no password yet"],
    settings: ["/settings", "Runs at once"],
  };
}

/** Opens each page by its address. With JIDOKA_SCREENSHOTS naming a folder, it leaves a picture of each there. */
export async function tour(page, url, pages, look) {
  const folder = process.env.JIDOKA_SCREENSHOTS;
  for (const [name, [path, words]] of Object.entries(pages)) {
    await page.goto(url + path);
    await page.locator("main").getByText(words).first().waitFor();
    await page.locator(".skeleton").first().waitFor({ state: "detached" });
    if (folder) await page.screenshot({ path: `${folder}/${look}-${name}.png` });
    expect
      .soft(await page.evaluate("document.documentElement.scrollWidth > innerWidth"), `${name} is too wide`)
      .toBe(false);
    expect.soft(await seriousFaults(page), `${look} ${name}`).toEqual([]);
  }
}
