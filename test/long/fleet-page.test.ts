import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { openBrowser, seriousFaults, signIn } from "../web/support.js";

test("a server with no checkout lists the runners, and shows a run whole while and after it runs", async () => {
  await using fleet = testFleet();
  const folder = join(fleet.root, "agent");
  fleet.setAgents({ reviewer: `echo thinking; until [ -e ${folder}/go ]; do sleep 0.1; done; pass` });
  fleet.commit({ ".jidoka/config.yaml": fleet.configText({ sandbox: { read: [folder] } }) });
  const runner = await fleet.runner("builder-1", { args: ["--label", "arm", "--capacity", "2"] });
  const { seen } = fleet.machine("server", ["serve", "--port", "0"]);
  const { run } = await fleet.detach();
  fleet.commit({ ".jidoka/config.yaml": fleet.configText({ labels: ["gpu"] }) });
  await fleet.detach("Needs another machine");
  const link = await until(() => seen.stdout.trim());
  const url = new URL(link).origin;
  const { api, cookie } = await signIn({ link, url });

  const key = await until(
    async () => (await api.run({ run })).phases.find(({ role }) => role === "reviewer")?.key,
    90_000,
    200,
  );
  const log = async () => (await api.file({ run, key, kind: "log", name: "agent.log" })).text;
  await until(async () => (await log()) === "thinking\n", 90_000, 200);
  expect((await api.run({ run })).runner).toBe("builder-1");
  expect((await api.runners()).runners).toMatchObject([
    {
      name: "builder-1",
      runs: [{ run }],
      runner: { capacity: 2, draining: false, offers: expect.arrayContaining(["label:arm"]) },
    },
  ]);
  expect((await api.queue()).runs.at(-1).why).toContain("label:gpu");
  expect(await fleet.jidoka("queue")).toMatchObject({ server: true, runners: [{ name: "builder-1", runs: [run] }] });
  expect((await fleet.text("queue")).stdout).toMatch(/label:gpu[^]*builder-1 +1 of 2/);

  await using browser = await openBrowser();
  const { page } = browser;
  const [name, value] = cookie.split("=");
  await page.context().addCookies([{ name, value, url }]);
  const visit = async (path, words) => {
    await page.goto(url + path);
    await page.getByText(words).first().waitFor();
    expect(await seriousFaults(page), path).toEqual([]);
    if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, `${words.replace(/\W/g, "")}.png`) });
  };
  await visit("/runners", "1 of 2");
  await visit(`/runs/${run}`, "builder-1");
  await visit("/settings", "Runs at once");

  writeFileSync(join(folder, "go"), "");
  expect((await fleet.ended(run)).status).toBe("accepted");
  runner.signal("SIGTERM");
  await runner.done;
  expect(await api.receipt({ run })).toMatchObject({ verified: true });
  expect((await api.phase({ run, key })).prompt).toContain("Fix the value");
  expect(await log()).toMatch(/^thinking\n.*"pass"/);
  await visit(`/runs/${run}?tab=diff`, "fixed");
  await visit("/runners", "No runner is at work");
});
