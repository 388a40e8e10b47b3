import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { readText } from "../../src/system/files.js";
import { AUTO_MERGE, deliveringFactory, FILES, UNPLANNED } from "../delivery/support.js";
import { testFleet } from "../support/fleet.js";

/** A fleet whose origin is a fake GitHub, with the workflow `unplanned`. */
export const deliveringFleet = ({ github = AUTO_MERGE, files, ...more } = {}) =>
  deliveringFactory({
    make: testFleet,
    github,
    files: { ".jidoka/workflows/unplanned.ts": UNPLANNED, ...files },
    ...more,
  });

/** Runs a command to its end on a machine that has no checkout. */
export async function elsewhere(fleet, name, ...args) {
  const { code, stdout, stderr } = await fleet.machine(name, [...args, "--json"]).done;
  return { ...(stdout && JSON.parse(stdout)), code, stderr };
}

const TAKE_AWAY = `
create function take_away() returns trigger language plpgsql as $$ begin
  update jidoka.runs set epoch = epoch + 1, owner = null, status = 'interrupted' where id = new.run;
  return null;
end $$;
create trigger take_away after insert or update on phases for each row when (new.outcome is not null)
  execute function take_away()`;

/** Takes a run to its end, each phase on a machine that has never seen it. `answer` hears of any other stop. */
export async function onEverNewMachines(fleet, run, answer = () => false) {
  fleet.sql(TAKE_AWAY);
  for (let machines = 1; ; machines++) {
    const result = await elsewhere(fleet, `${run}-${machines}`, "resume", run);
    const moved = result.status === "interrupted" && machines < 80;
    if (!moved && !(await answer(result))) {
      fleet.sql("drop function take_away cascade");
      return { ...result, machines };
    }
  }
}

const DEPLOY = `
echo $JIDOKA_COMMIT >> "$WORLD/deployed"
case $(cat value.txt) in
  fails) echo "no space left"; exit 3 ;;
  slow*) until [ -e "$WORLD/go" ]; do sleep 0.05; done; ! grep failure value.txt || exit 4 ;;
esac
echo $JIDOKA_COMMIT > "$WORLD/live"
`;

/** A fleet with no forge, which deploys by a plain command into a folder that stands for the outside world. */
export async function deployingFleet(settings) {
  const read = (name) => readText(join(fleet.root, name)) ?? "";
  const health = createServer((_, reply) => reply.end(read("live")));
  await once(health.listen(0, "127.0.0.1"), "listening");
  const deploy = { run: "sh deploy.sh", health: `http://127.0.0.1:${health.address().port}/`, grace: "50ms" };
  const workflow = `import { defineWorkflow } from "jidoka";
export default defineWorkflow(async (run) => {
  const { passed, summary } = await run.deploy();
  return run.finish({ accepted: passed, reason: summary });
});`;
  const fleet = testFleet({
    files: { ...FILES, "deploy.sh": DEPLOY, ".jidoka/workflows/release.ts": workflow },
    config: { deploy: { ...deploy, ...settings }, github: { poll: "100ms" } },
  });
  fleet.env.WORLD = fleet.root;
  const dispose = fleet[Symbol.asyncDispose];
  return Object.assign(fleet, {
    release: async () => (await fleet.detach("-w", "release", "Release")).run,
    deployed: () => read("deployed").split("\n").filter(Boolean),
    [Symbol.asyncDispose]: () => dispose().finally(() => health.close()),
  });
}
