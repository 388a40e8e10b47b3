import { test } from "vitest";
import { testFactory } from "../support/factory.js";
import { openBrowser, startServer } from "../web/support.js";
import { pagesOf, tour } from "../web/tour.js";

const LOOKS = {
  light: ["light", { width: 1360, height: 860 }],
  dark: ["dark", { width: 1360, height: 860 }],
  phone: ["light", { width: 390, height: 844 }],
};

test("every page of the demo fits and has no serious fault, in both themes and on a phone", async () => {
  await using factory = testFactory();
  const { link, url } = await startServer(factory, ["demo", "--ui", "--port", "0"]);
  await using browser = await openBrowser();
  const { page } = browser;
  await page.goto(link);
  const pages = await pagesOf(page, url);
  for (const [look, [colorScheme, viewport]] of Object.entries(LOOKS)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await tour(page, url, pages, look);
  }
});
