import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { openFactory } from "../../src/factory/factory.js";
import { plan, submit } from "../../src/factory/submit.js";
import { Repository } from "../../src/workspace/repository.js";
import { testFactory, until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";

/** A vendor's limit notice as an agent's whole output, with a reset this many seconds away. */
export const limitFor = (seconds) => `echo "You've hit your usage limit. Try again in ${seconds}s"`;

/**
 * A factory whose scripted agents can share notes in the folder `$notes`, since they have no sandbox.
 * `user` is the user's own config. `calls()` gives "ROLE ATTEMPT RESUME CONVERSATION" for every call so far.
 */
export function nightFactory({ agents = {}, config = {}, user = {}, ...rest } = {}) {
  const factory = testFactory({ config: { sandbox: { type: "none" }, ...config }, ...rest });
  const notes = join(factory.root, "notes");
  writeFiles(notes, { calls: "" });
  const log = `notes=${notes}; echo "$JIDOKA_ROLE $JIDOKA_ATTEMPT $JIDOKA_RESUME $JIDOKA_CONVERSATION" >> $notes/calls
first() { mkdir "$notes/$1" 2>/dev/null; }
await() { until [ -e "$notes/$1" ]; do sleep 0.05; done; }`;
  const setAgents = (roles) =>
    factory.setAgents(
      Object.fromEntries(
        Object.entries({ builder: "echo fixed > value.txt; built", reviewer: "pass", ...roles }).map(([role, body]) => [
          role,
          `${log}\n${body}`,
        ]),
      ),
    );
  const setUser = (settings) =>
    writeFiles(factory.home, {
      ".config/jidoka/config.yaml": stringify({ ...settings, serve: { keepAwake: false, ...settings.serve } }),
    });
  setAgents(agents);
  setUser(user);
  let opened;
  const open = () => (opened ??= openFactory(factory.env));
  const runs = async () => (await open()).ledger.selectFrom("runs").selectAll().orderBy("seq").execute();
  return {
    ...factory,
    notes,
    setAgents,
    setUser,
    open,
    runs,
    /** Queues runs as `run --detach` does, but starts no server. */
    async queue(count) {
      const repository = await Repository.open(factory.repo, factory.env);
      const planned = await plan(await open(), repository, { workflow: "change" });
      const options = { base: await repository.resolve("HEAD"), actor: "test", allow: [] };
      const queued = [];
      for (let number = 1; number <= count; number++)
        queued.push(
          await submit(await open(), planned, {
            task: `Task ${number}`,
            source: { kind: "prompt" },
            options,
            queued: true,
          }),
        );
      return queued;
    },
    note: (name) => writeFiles(notes, { [name]: "" }),
    noted: (name) => existsSync(join(notes, name)),
    calls: (role = "") =>
      readFileSync(join(notes, "calls"), "utf8")
        .split("\n")
        .filter((line) => line && line.startsWith(role)),
    /** Waits until the runs, oldest first, have these statuses. */
    statuses: (...wanted) => until(async () => `${(await runs()).map(({ status }) => status)}` === `${wanted}`),
    async [Symbol.asyncDispose]() {
      await (await opened)?.[Symbol.asyncDispose]();
      await factory[Symbol.asyncDispose]();
    },
  };
}
