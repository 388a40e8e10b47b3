import { CONFIG_FILE } from "../../config/folders.js";
import { drift, eject as ejectFile, init as initialise } from "../../factory/init.js";
import { badUsage } from "../flags.js";
import type { Session } from "../session.js";
import { inert, oneLine, table } from "../terminal.js";

async function check(session: Session): Promise<number> {
  const found = await drift(await session.repository());
  session.print({ drift: found }, () =>
    found.length > 0 ? [...found.map(inert), "", "`jidoka init` writes the files that are missing."] : ["No drift."],
  );
  return found.length > 0 ? 1 : 0;
}

export async function init(session: Session, _: [], flags: { check?: boolean; force?: boolean }): Promise<number> {
  if (flags.check && flags.force) throw badUsage("Give --check or --force, not both.");
  if (flags.check) return check(session);
  const made = await initialise(await session.repository(), flags.force === true);
  const { files, setup, tests, checks, fixes } = made;
  const kept = files.filter(({ state }) => state === "kept").map(({ path }) => path);
  const commands = [
    ...(setup ? [["setup", setup]] : []),
    ...Object.values(tests).map((run) => ["check", run]),
    ...(Object.keys(tests).length === 0 ? [["check", `none was found: name one in ${CONFIG_FILE}`]] : []),
    ...checks.map(({ run }) => ["offered as a check", run]),
    ...fixes.map(({ run }) => ["offered as fix", run]),
  ];
  session.print(made, () => [
    ...table(files.map(({ state, path }) => [state, path])),
    "",
    ...(kept.includes(CONFIG_FILE) ? [] : [...table(commands.map((row) => row.map(oneLine))), ""]),
    ...(kept.length > 0
      ? ["What was kept differs from what init would write. To renew a file, delete it and run init again."]
      : []),
    `Next: read ${CONFIG_FILE}, then run: jidoka doctor`,
  ]);
  return 0;
}

export async function eject(session: Session, [name]: [string], { force }: { force?: boolean }): Promise<undefined> {
  const made = ejectFile(await session.repository(), name, force === true);
  const workflow = made.kind === "workflow" ? ` -w ${name}` : "";
  session.print(made, () => [
    `${made.path} now takes the place of the shipped ${made.kind}.`,
    `Edit it, then try it with: jidoka run --rehearse${workflow} "a task"`,
  ]);
}
