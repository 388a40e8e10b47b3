import { openDemoHome, rehearseNight } from "../../factory/floor/demo-night.js";
import { badUsage } from "../flags.js";
import type { Session } from "../session.js";
import { oneLine } from "../terminal.js";
import type { DemoFlags } from "./demo.js";
import { addressIn, serveWithSite } from "./site.js";

export async function demoInBrowser(session: Session, { provider, port }: DemoFlags): Promise<number> {
  if (provider) throw badUsage("--ui shows a scripted night, so it takes no --provider.");
  const { err, signal } = session;
  const address = { ...addressIn({ port }), demo: true };
  await using factory = await openDemoHome(await session.factory());
  err.line("Running a night's work. The agents are scripts; the sandbox, gates, tests and receipts are real.");
  await rehearseNight(factory, signal, ({ status, title }) => err.line(`  ${status.padEnd(9)} ${oneLine(title)}`));
  signal.throwIfAborted();
  await serveWithSite(session, factory, address, { signal, say: (text) => err.line(oneLine(text)) });
  return 0;
}
