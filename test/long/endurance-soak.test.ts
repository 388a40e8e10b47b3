import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { DAY, probe } from "../endurance/probe.js";
import { testFactory, until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { signIn, startServer } from "../web/support.js";

const DAYS = 20;
const RUNS_A_DAY = Number(process.env.JIDOKA_TEST_RUNS ?? 2000) / DAYS;
const KEEP_DAYS = 4;

// Each call leaves a transcript, ignored output and a process behind.
const builder = `head -c 100000 /dev/zero > "$HOME/transcript"; head -c 1000000 /dev/zero > out; setsid sleep 600 &
case $JIDOKA_ATTEMPT$prompt in *hopeless* | 1*clumsy*) echo broken ;; *) echo fixed ;; esac > value.txt
echo $JIDOKA_CONVERSATION >> value.txt; built`;
const kindOf = (number) => ["hopeless", "clumsy"][number % 10] ?? "plain";

const kilobytes = (path) => Number.parseInt(execFileSync("du", ["-sk", path], { encoding: "utf8" }));

function cpuMs(pid) {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15).map(Number);
  return { own: 10 * (ticks[0] + ticks[1]), children: 10 * (ticks[2] + ticks[3]) };
}

test(`memory, descriptors, time and disk level off over ${DAYS * RUNS_A_DAY} runs under one server`, async () => {
  await using it = testFactory({
    agents: { builder },
    files: { "value.txt": "start\n", "check.sh": "! grep broken value.txt\n", ".gitignore": "out\ndeps\n" },
    config: { setup: "mkdir deps; head -c 2000000 /dev/zero > deps/library" },
  });
  const user = `serve: { perRepository: 4, keepAwake: false }\ndisk: { keep: ${KEEP_DAYS}d }\n`;
  writeFiles(it.home, { ".config/jidoka/config.yaml": user });
  const clock = probe(it);
  await it.jidoka("run", "-w", "quality", "Check");
  const server = await startServer(it);
  const { pid } = server.child;
  const { api } = await signIn(server);
  const [{ id: repository }] = (await api.repositories()).repositories;
  const ended = (status) => server.seen.stderr.match(new RegExp(`^\\S+ \\w+ (${status}) `, "gm"))?.length ?? 0;

  const days = [];
  for (let day = 1, before = cpuMs(pid); day <= DAYS; day++) {
    it.commit({ "requirements.txt": `library==${day}\n` });
    for (let number = 0; number < RUNS_A_DAY; number++) {
      const { run } = await api.start({ repository, task: `Day ${day}, task ${number}: ${kindOf(number)}` });
      await api.run({ run });
      // The day turns, and so the sweep comes, while runs are under way.
      if (number === 5) await clock.jump(server, DAY);
    }
    const over = () => ended("accepted|rejected|blocked") >= day * RUNS_A_DAY;
    await vi.waitUntil(over, { timeout: 1_800_000, interval: 1000 });
    await until(() => it.processes().length === 1);
    const [{ heapUsed, rss }, now] = [await clock.memory(server), cpuMs(pid)];
    const ledger = readdirSync(it.state)
      .filter((name) => name.startsWith("ledger"))
      .reduce((sum, name) => sum + kilobytes(join(it.state, name)), 0);
    const runs = kilobytes(join(it.state, "runs"));
    days.push({
      heapKb: heapUsed >> 10,
      rssKb: rss >> 10,
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
      serverMs: Math.round((now.own - before.own) / RUNS_A_DAY),
      childrenMs: Math.round((now.children - before.children) / RUNS_A_DAY),
      runsKb: runs,
      restKb: kilobytes(it.state) - ledger - runs,
      ledgerKb: ledger,
      gitKb: kilobytes(join(it.repo, ".git")),
    });
    before = now;
    console.log(day, JSON.stringify(days.at(-1)));
  }
  it.git("gc", "-q");
  console.log({ packedGitKb: kilobytes(join(it.repo, ".git")) });

  expect([ended("accepted"), ended("rejected")]).toEqual([0.9, 0.1].map((share) => share * DAYS * RUNS_A_DAY));
  // The second quarter, by when the sweep has begun to remove things, against the last.
  const mean = (name, from) => days.slice(from, from + 5).reduce((sum, day) => sum + day[name], 0) / 5;
  const growth = (name) => mean(name, 15) / mean(name, 5);
  for (const name of ["heapKb", "rssKb", "descriptors", "runsKb", "restKb"])
    expect(growth(name), name).toBeLessThan(1.15);
  for (const name of ["serverMs", "childrenMs"]) expect(growth(name), name).toBeLessThan(1.5);
  const keptByRun = (name) => (mean(name, 15) - mean(name, 5)) / (10 * RUNS_A_DAY);
  expect(keptByRun("ledgerKb")).toBeLessThan(15);
  expect(keptByRun("gitKb")).toBeLessThan(70);
}, 7_200_000);
