import { Redactor } from "../../core/redact.js";
import { secretsIn } from "../../core/secret-values.js";
import { type Result, settle } from "../../core/result.js";
import { notify, planDeploy } from "../../factory/delivery/deployments.js";
import { setIntake } from "../../factory/delivery/duties.js";
import { planOpenings, startOpening } from "../../factory/delivery/open-pulls.js";
import { configOf } from "../../factory/submit.js";
import { DEPLOYMENT_STATES } from "../../forge/forge.js";
import { findRun } from "../../ledger/runs.js";
import { endingLines } from "../ending.js";
import { badUsage, wholeNumber } from "../flags.js";
import { announce, carryOut, conclude, watch } from "../foreground.js";
import type { Session } from "../session.js";
import { oneLine } from "../terminal.js";

export async function intake(session: Session, _: [], { off = false }: { off?: boolean }): Promise<undefined> {
  const [factory, repository] = [await session.factory(), await session.repository()];
  const { github } = (await configOf(factory, repository)).config;
  await setIntake(factory, repository, off ? undefined : github);
  session.print({ taking: !off, label: github.label, workflow: github.workflow }, () => [
    off
      ? "No more work is taken from GitHub. Runs under way go on."
      : `Issues labelled "${github.label}" and /jidoka comments start ${github.workflow}. Keep it going with: jidoka serve`,
  ]);
}

export async function pr(session: Session, [ids]: [string[]]): Promise<number> {
  const factory = await session.factory();
  const openings = await planOpenings(factory, await Promise.all(ids.map((id) => findRun(factory.ledger, id))));
  const pulls: { run: string; target: string; url: string | null; result: Result }[] = [];
  for (const opening of openings) {
    const opener = await startOpening(factory, opening);
    announce(session, opener, []);
    const result = await watch(session, opener);
    const url = result.status === "accepted" ? result.reason : null;
    pulls.push({ run: opening.run.id, target: opening.delivery.target, url, result });
    // Later ones may be stacked on it.
    if (!url) break;
  }
  session.print({ pulls }, () =>
    pulls.flatMap(({ run, target, url, result }) =>
      url ? oneLine(`${run}  ${url}  into ${target}`) : endingLines(session.out, result),
    ),
  );
  return Math.max(...pulls.map(({ result }) => settle(result).exitCode));
}

interface NotifyFlags {
  id?: string;
  commit?: string;
  environment?: string;
  message?: string;
}

async function deployNotify(session: Session, typed: string | undefined, flags: NotifyFlags): Promise<undefined> {
  const state = DEPLOYMENT_STATES.find((each) => each === typed);
  if (!state) throw badUsage(`Name the deployment's state: ${DEPLOYMENT_STATES.join(", ")}.`);
  const repository = await session.repository();
  const which =
    flags.id === undefined
      ? {
          commit: (await repository.resolve(flags.commit ?? "HEAD")).commit,
          environment:
            flags.environment ?? (await configOf(session, repository)).config.deploy?.environment ?? "production",
        }
      : { id: wholeNumber("--id", flags.id), environment: "" };
  const redactor = new Redactor(secretsIn(session.env));
  const id = await notify({ redactor }, repository, { ...which, state, description: flags.message ?? "" });
  session.print({ deployment: id, state }, () => [`Deployment ${id}: ${state}`]);
}

export async function deploy(session: Session, [ref = "HEAD", state]: [string?, string?], flags: NotifyFlags) {
  if (ref === "notify") return deployNotify(session, state, flags);
  if (state ?? flags.id ?? flags.commit ?? flags.environment ?? flags.message)
    throw badUsage("Name one commit to deploy. The options belong to: jidoka deploy notify");
  const planned = await planDeploy(await session.factory(), await session.repository(), ref);
  return conclude(session, await carryOut(session, planned));
}
