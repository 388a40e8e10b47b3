// Every command, and the library. A case gets its site ready, and gives the act that is timed.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createFactory } from "../../dist/index.js";
import { writeFiles } from "./site.mjs";

export function expectStatus(result, status) {
  if (result.status !== status) throw new Error(`A run is ${result.status}, and not ${status}: ${result.reason}`);
  return result;
}

export const accepted = async (site) => expectStatus(await site.jidoka("run", "Make a change"), "accepted");
export const asking = async (site) => expectStatus(await site.jidoka("run", "-w", "ask", "Ask first"), "waiting");
export const flagged = async (site) => expectStatus(await site.jidoka("run", "Touch the check"), "waiting");

/** One accepted run for the cases that only read. */
export const sample = (site) => (site.sample ??= accepted(site));

let backlogs = 0;

/** A new folder of independent issues. */
export function backlogOf(site, count) {
  const folder = join(site.root, `backlog-${++backlogs}`);
  for (let number = 1; number <= count; number++)
    writeFiles(folder, {
      [`ISSUE-${number}.md`]: `ISSUE-${number}: Change ${backlogs}.${number}\nOUTCOME: A change.\n`,
    });
  return folder;
}

export async function finishBacklog(site, ...args) {
  const { stop } = await site.jidoka("backlog", ...args);
  if (stop !== "all_done") throw new Error(`The backlog stopped with ${stop}.`);
}

/** A command whose words come from what `prepare` gives. */
const after = (prepare, words) => async (site) => {
  const args = words(await prepare(site), site);
  return () => site.jidoka(...args);
};
const plain = (...args) => after(sample, () => args);

export const withLibrary = (act) => async (site) => {
  const { run } = await sample(site);
  return async () => {
    const factory = await createFactory({ cwd: site.repo, env: site.env });
    await act(factory, run, site).finally(() => factory.close());
  };
};

export const submitted = async (factory) =>
  expectStatus(await (await factory.submit("Make a change")).result(), "accepted");

async function approved(site) {
  const result = await asking(site);
  await site.jidoka("approve", result.run);
  return result;
}

async function withTarget(site) {
  const result = await sample(site);
  const target = `target-${Date.now()}`;
  // A commit further on, so that the change has to be merged and checked again.
  site.git("branch", target, site.git("commit-tree", "-p", "HEAD", "-m", target, "HEAD^{tree}"));
  return { ...result, target };
}

async function unopened(site) {
  rmSync(join(site.state, "opened"), { recursive: true, force: true });
  return sample(site);
}

/** Runs a command that writes in the checkout, and takes its files away. */
const tidily =
  (...args) =>
  async (site) => {
    await sample(site);
    const act = () => site.jidoka(...args);
    return Object.assign(act, { undo: () => [site.git("checkout", "-q", "."), site.git("clean", "-fdq")] });
  };

export const COMMANDS = {
  "run, with no workspace yet": async (site) => {
    await sample(site);
    rmSync(join(site.state, "repositories"), { recursive: true, force: true });
    return () => accepted(site);
  },
  run: async (site) => (await sample(site), () => accepted(site)),
  "run --rehearse": plain("run", "--rehearse", "Make a change"),
  resume: after(approved, ({ run }) => ["resume", run]),
  retry: after(asking, ({ work }) => ["retry", work]),
  revise: after(accepted, ({ run }) => ["revise", run, "Once more"]),
  open: after(unopened, ({ run }) => ["open", run]),
  cancel: after(asking, ({ run }) => ["cancel", run]),
  "backlog, of 2 issues": async (site) => {
    const folder = backlogOf(site, 2);
    return () => finishBacklog(site, folder);
  },
  "backlog --dry-run": after(sample, (_, site) => ["backlog", backlogOf(site, 20), "--dry-run"]),
  queue: plain("queue"),
  pause: plain("pause"),
  unpause: plain("unpause"),
  report: plain("report"),
  cost: plain("cost"),
  "cost --since 1d": plain("cost", "--since", "1d"),
  status: plain("status", "--limit", "20"),
  show: after(sample, ({ run }) => ["show", run]),
  logs: after(sample, ({ run }) => ["logs", run]),
  diff: after(sample, ({ run }) => ["diff", run]),
  approve: after(asking, ({ run }) => ["approve", run]),
  reject: after(asking, ({ run }) => ["reject", run, "--reason", "No."]),
  waive: after(flagged, ({ run, findings }) => ["waive", run, findings[0].id, "--class=intended", "--reason=Yes."]),
  check: after(sample, ({ base, branch }) => ["check", "--base", base, branch]),
  verify: after(sample, ({ branch }) => ["verify", branch]),
  key: plain("key"),
  land: after(withTarget, ({ run, target }) => ["land", run, "--into", target]),
  doctor: plain("doctor"),
  init: tidily("init", "--force"),
  eject: tidily("eject", "change"),
  demo: plain("demo"),
  "gc --dry-run": plain("gc", "--dry-run"),
  "gc --auto": plain("gc", "--auto"),
  "library: submit": withLibrary(submitted),
  "library: result and events": withLibrary(async (factory, id) => {
    const run = await factory.run(id);
    for await (const event of run.events()) void event;
    await run.result();
  }),
  "library: approve": withLibrary(async (factory) => {
    const run = await factory.submit({ task: "Ask first", workflow: "ask" });
    await run.result();
    await run.approve();
    expectStatus(await run.result(), "accepted");
  }),
};
