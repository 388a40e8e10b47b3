import { quote } from "shell-quote";
import { DEMO_TASK, makeDemoRepository } from "../../factory/demo.js";
import { plan } from "../../factory/submit.js";
import { carryOut, conclude } from "../foreground.js";
import type { Session } from "../session.js";

export interface DemoFlags {
  provider?: string;
  ui?: boolean;
  port?: string;
}

export async function demo(session: Session, _: [], flags: DemoFlags): Promise<number> {
  const apart = session.keepToThisMachine();
  if (flags.ui) return (await import("./demo-ui.js")).demoInBrowser(session, flags);
  const { provider } = flags;
  const factory = await session.factory();
  const repository = await makeDemoRepository(factory, provider);
  const planned = await plan(factory, repository, { workflow: "change" });
  session.err.line(`A sample repository with a real bug: ${repository.root}`);
  if (!provider)
    session.err.line(
      "The agent is scripted, and tries a cheat first. The sandbox, gates, tests and receipt are real.\n",
    );
  const options = { base: await repository.resolve("HEAD"), actor: await repository.identity(), allow: [] };
  const result = await carryOut(session, {
    plan: planned,
    order: { task: DEMO_TASK, source: { kind: "demo" }, options },
  });
  const exitCode = conclude(session, result, { repository: repository.root, scripted: !provider });
  if (!session.json) session.out.line(`\nType those in the sample repository: cd ${repository.root}`);
  if (apart && !session.json) {
    const variables = `JIDOKA_DATABASE_URL= JIDOKA_HOME=${quote([factory.stateFolder])}`;
    session.out.line(`The demo is not in the shared database, so put this before each: ${variables}`);
  }
  return exitCode;
}
