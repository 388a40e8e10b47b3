import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { openBrowser, seriousFaults, startServer } from "./support.js";
import { pagesOf, tour } from "./tour.js";

const MARKUP = "<img src=x onerror=alert(1)> [a link](javascript:alert(1))";

test("a person signs in, imports, starts work, decides, outlasts a restart, and reads the proof", async () => {
  await using factory = testFactory({
    config: { protect: ["locked.txt"] },
    agents: {
      planner: `case $prompt in *"Name the file"*) echo "Edit value.txt";; *) echo '${MARKUP}';; esac > $JIDOKA_ARTIFACTS/plan.md
        say '"artifacts":["plan.md"]'`,
      // The first call never ends, so the restart is sure to come in the middle of it.
      builder: `case $prompt in *"value.txt:1: Shout"*) echo FIXED > value.txt; built; exit;; esac
        [ -e value.begun ] || { touch value.begun; sleep 600; }
        rm value.begun; echo fixed > value.txt; echo new > locked.txt
        built '"protectedEdits":[{"path":"locked.txt","reason":"The task needs it"}]'`,
    },
  });
  const server = await startServer(factory);
  await using browser = await openBrowser();
  const { page } = browser;
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const follow = (name) => page.getByRole("link", { name }).first().click();
  const see = (words) => page.getByText(words).first().waitFor();
  const status = (words) => page.getByRole("status", { name: "Run status" }).getByText(words).waitFor();
  const accessible = async () => expect(await seriousFaults(page)).toEqual([]);

  await page.goto(server.url);
  await see("Sign in to jidoka");
  await accessible();
  await page.goto(server.link);
  await follow("People");
  await press("Role and password");
  await press("Save, and make a password link");
  await page.goto(await page.getByLabel("One-time link").inputValue());
  await page.getByLabel("Password").fill("a made-up password");
  await press("Save and sign in");
  await press("Sign out");
  await page.getByLabel("Name").fill("test user");
  await page.getByLabel("Password").fill("wrong");
  await press("Sign in");
  await see("do not match");
  await page.getByLabel("Password").fill("a made-up password");
  await press("Sign in");

  await follow("Import repositories");
  await page.getByLabel("Folder").fill(factory.root);
  await press("Find repositories");
  await page.getByRole("checkbox", { name: /repo/ }).check();
  await accessible();
  await press("Continue with 1");
  await page.getByLabel("Project").fill("Values");
  await press("Import 1 repository");
  await page.getByRole("heading", { name: "Values" }).waitFor();

  await page.keyboard.press("n");
  await page.getByLabel("What do you want?").fill("Fix the value");
  await page.getByRole("combobox", { name: "Workflow" }).selectOption("sdlc");
  await accessible();
  await press("Start");
  await see(MARKUP);
  expect(await page.locator("main img, main a[href^=javascript]").count()).toBe(0);
  await press("Reject");
  await page.getByLabel("Reason").fill("Name the file");
  await press("Reject with this reason");
  await see("Edit value.txt");

  await follow("Inbox");
  await see("1 thing needs you");
  await page.keyboard.press("j");
  await page.keyboard.press("a");
  await see("Nothing needs you");
  await follow(/Running.*Fix the value/);
  await page.getByRole("link", { name: /running build/ }).waitFor();
  await expect
    .poll(() => readdirSync(factory.state, { recursive: true }).some((path) => path.endsWith("value.begun")), {
      timeout: 90_000,
    })
    .toBe(true);

  server.child.kill("SIGKILL");
  await see("The server is away");
  await server.done;
  await startServer(factory, ["serve", "--port", server.port]);
  await page.getByText("What changed in this file").click();
  await see("+ new");
  await press("Waive");
  await page.getByLabel("Reason").fill("It is part of the task");
  await press("Waive in my name");
  await status("Accepted");
  expect(await page.getByText("The server is away").count()).toBe(0);

  await follow("Receipt");
  await page.getByRole("region", { name: "Verified by code" }).getByText("sh check.sh").waitFor();
  const decided = await page.getByRole("region", { name: "Decided by people" }).innerText();
  expect(decided).toMatch(/Test User approved[^]*Test User waived.*It is part of the task/);

  await follow("Diff");
  await page.locator(".diff-line.add", { hasText: "fixed" }).hover();
  await press("Comment on value.txt:1");
  await page.getByLabel("Your comment on value.txt:1").fill("Shout");
  await press("Send 1 comment");
  const first = page.url();
  await press("Start the revision");
  await page.waitForURL((now) => now.href !== first);
  await follow("Diff");
  await page.locator(".diff-line.add", { hasText: "FIXED" }).waitFor();
}, 300_000);

test("a log of 100,000 lines and a diff of 5,000 keep only what is in sight on the page", async () => {
  await using factory = testFactory({ agents: { builder: "seq 5000 | sed s/^/row/ > value.txt; built" } });
  writeFiles(factory.repo, { ".jidoka/config.yaml": factory.configText({ checks: { test: "seq 100000" } }) });
  const { link, url } = await startServer(factory);
  await using browser = await openBrowser();
  const { page } = browser;
  await page.goto(link);
  await page.getByText("Nothing needs you").waitFor();
  const { run, phases } = await factory.run("Count", "-w", "build-test").then(({ run }) => factory.jidoka("show", run));
  await page.getByRole("link", { name: /Accepted.*Count/ }).click();

  await page.getByRole("link", { name: "Diff" }).click();
  await page.getByText("row1", { exact: true }).waitFor();
  await page.getByRole("group", { name: "Diff" }).evaluate((diff) => diff.scrollTo(0, diff.scrollHeight));
  await page.getByText("row5000").waitFor();
  expect(await page.locator(".diff-line").count()).toBeLessThan(150);

  const { key } = phases.findLast(({ name }) => name.includes("check"));
  await page.goto(`${url}/runs/${run}?phase=${encodeURIComponent(key)}#L99000`);
  await page.locator(".log .marked", { hasText: "99000" }).waitFor();
  expect(await page.locator(".log .gutter").count()).toBeLessThan(150);
}, 300_000);

test("the demo opens on a scripted night, and every page has its data and no serious fault", async () => {
  await using factory = testFactory();
  const { link, url } = await startServer(factory, ["demo", "--ui", "--port", "0"]);
  await using browser = await openBrowser();
  const { page } = browser;
  await page.goto(link);
  await page.getByText("3 things need you").waitFor();
  await page.getByText("every agent is a script").waitFor();
  await tour(page, url, await pagesOf(page, url), "light");
  expect((await factory.jidoka("status", "--all")).runs).toEqual([]);
}, 600_000);
