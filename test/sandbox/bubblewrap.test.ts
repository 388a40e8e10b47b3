import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inspectSandbox } from "../../src/sandbox/inspect.js";
import { openSandbox } from "../../src/sandbox/open.js";
import { findProgram } from "../../src/system/files.js";
import { writeFiles } from "../support/scratch.js";
import { bench, bubblewrapsOf, finish, onLinux, withOwnBubblewrap } from "./support.js";

const pathOf =
  (...folders) =>
  (user) => ({ PATH: [...folders.map((folder) => join(user, folder)), process.env.PATH].join(":") });
const saying = (script) => `#!/bin/sh\n${script}\n`;

describe.runIf(onLinux)("bubblewrap", () => {
  test("toolchains in the home folder work, read-only, and what lies beside them stays hidden", async () => {
    const files = {
      ".nvm/versions/node/v22/bin/from-nvm": saying('cat "$NVM_DIR/alias"'),
      ".nvm/alias": "nvm ",
      ".cargo/bin/from-cargo": saying('cat "$RUSTUP_HOME/settings.toml"'),
      ".rustup/settings.toml": "rustup ",
      "miniconda/bin/from-conda": saying('cat "${0%/*}/../ssl/word"'),
      "miniconda/conda-meta/history": "",
      "miniconda/ssl/word": "conda ",
      ".local/share/pipx/venvs/tool/bin/tool": saying("printf 'pipx '"),
      ".local/bin/.keep": "",
      "bin/from-bin": saying("printf bin"),
    };
    const secrets = [
      ".npmrc",
      ".cargo/credentials.toml",
      ".local/share/keyrings/login",
      "miniconda/.condarc",
      ".nvm/versions/node/v22/etc/npmrc",
      "checkout/node_modules/.bin/own",
      "notes",
    ];
    using box = await bench({
      files: { ...files, ...Object.fromEntries(secrets.map((path) => [path, "token=planted"])) },
      before(user) {
        symlinkSync(".local/share/pipx/venvs/tool", join(user, "current"));
        symlinkSync("../../current/bin/tool", join(user, ".local/bin/from-pipx"));
        symlinkSync(".nvm/versions/node/v22", join(user, "shell"));
        symlinkSync("..", join(user, "bin/up"));
      },
      env: pathOf(
        "shell/bin",
        ".cargo/bin",
        "miniconda/bin",
        ".local/bin",
        "bin",
        "",
        ".local",
        "checkout/node_modules/.bin",
      ),
    });
    const script = `from-nvm; from-cargo; from-conda; from-pipx; from-bin; cd ${box.user}; cat ${secrets.join(" ")}; touch bin/x && echo wrote`;
    expect((await box.run(script)).out).toBe("nvm rustup conda pipx bin");
  });

  test("a program comes with its virtualenv, and a linked package with its source", async () => {
    using box = await bench({
      files: {
        "venv/pyvenv.cfg": "",
        "venv/lib/word": "venv ",
        "src/cli/word": "linked",
        "global/node_modules/.keep": "",
      },
      before(user) {
        writeFiles(user, {
          "venv/bin/.keep": "",
          "src/cli/run": `#!${user}/venv/bin/python\ncd ${user}; cat venv/lib/word src/cli/word`,
        });
        symlinkSync("/bin/sh", join(user, "venv/bin/python"));
        symlinkSync("../../src/cli", join(user, "global/node_modules/cli"));
      },
    });
    const program = join(box.user, "global/node_modules/cli/run");
    expect((await box.run("", { argv: [program], programs: [program] })).out).toBe("venv linked");
  });

  test("a hidden folder stays hidden inside one that is shown", async () => {
    using box = await bench({
      files: { "checkout/secret": "planted", "checkout/.git/objects/a": "object ", shown: "shown" },
    });
    const read = [box.user, join(box.checkout, ".git/objects")];
    expect((await box.run(`cd ${box.user}; cat checkout/secret checkout/.git/objects/a shown`, { read })).out).toBe(
      "object shown",
    );
  });

  test("nothing in /etc that is closed to ordinary users can be read", async () => {
    using box = await bench();
    expect(
      (
        await box.run(
          `find /etc -type f -size +0 ! -perm -o=r ! -group root -readable -o -name shadow -size +0 -readable`,
        )
      ).out,
    ).toBe("");
  });

  test("a checkout at /workspace moves the fixed paths aside", async () => {
    using box = await bench({ open: (settings, host) => openSandbox(settings, { ...host, hide: ["/workspace"] }) });
    expect((await box.run("pwd")).out).toBe(`${box.sandbox.pathOf("workspace")}\n`);
    expect(box.sandbox.pathOf("workspace")).toBe("/jidoka/workspace");
  });

  test("a missing bubblewrap is refused with the command that installs it", async () => {
    const opening = bench({ files: { "bin/dnf": saying("") }, env: (user) => ({ PATH: join(user, "bin") }) });
    await expect(opening).rejects.toMatchObject({ next: expect.stringContaining("sudo dnf install -y bubblewrap") });
  });

  test("a bubblewrap that cannot make namespaces is refused with its own words", async () => {
    const opening = bench({
      files: { "bin/bwrap": saying("echo 'bwrap: No permissions' >&2; exit 1") },
      env: pathOf("bin"),
    });
    await expect(opening).rejects.toMatchObject({
      code: "sandbox_unavailable",
      message: expect.stringContaining("No permissions"),
    });
  });

  test("bubblewrap is tried once, and again only after a start has failed", async () => {
    const counting = saying(`echo >>"$0.calls"; exec ${findProgram("bwrap", process.env)} "$@"`);
    using box = await bench({ files: { "bin/bwrap": counting }, env: pathOf("bin") });
    const calls = () => readFileSync(join(box.user, "bin/bwrap.calls")).length;
    await openSandbox(box.settings, box.host);
    expect(calls()).toBe(1);
    await expect(box.run("true", { cwd: "missing" })).rejects.toThrow("missing");
    await openSandbox(box.settings, box.host);
    expect(calls()).toBe(3);
  });

  test("a bubblewrap that was started ahead serves the next command, with every word as it was given", async () => {
    using box = await bench(withOwnBubblewrap());
    box.sandbox.getReady({ overlaid: false });
    const ahead = bubblewrapsOf(box);
    const words = ["", "--bind", "a 'b' \"c\" $HOME\n", ...Array(12).fill("*")];
    const process = await box.start("", { argv: ["/bin/sh", "-c", 'read -r _; printf "%s|" "$@"', "sh", ...words] });
    expect([ahead.length, bubblewrapsOf(box)]).toEqual([1, ahead]);
    expect((await finish(process, "\n")).out).toBe(`${words.join("|")}|`);
  });

  test.for(["was killed", "has waited in vain"])(
    "a bubblewrap that was started ahead is not used once it %s",
    async (ending) => {
      using box = await bench(withOwnBubblewrap());
      box.sandbox.getReady({ overlaid: false });
      const [ahead] = bubblewrapsOf(box);
      if (ending === "was killed") process.kill(ahead, "SIGKILL");
      await expect.poll(() => existsSync(`/proc/${ahead}`), { timeout: 30_000 }).toBe(false);
      expect(await box.run("echo ran")).toMatchObject({ out: "ran\n", code: 0 });
    },
  );

  test("a command may be stopped the moment that it has started, and leaves no socket", async () => {
    using box = await bench();
    const process = await box.start("sleep 600", { network: { hosts: ["example.test"] } });
    process.stop();
    expect(await process.exited).toBe(137);
    expect(readdirSync(join(box.host.stateFolder, "sandbox/sockets"))).toEqual([]);
  });

  test("a NUL byte in a variable or a path cannot add an option", async () => {
    using box = await bench();
    await expect(box.run("true", { env: { A: "a\0--share-net" } })).rejects.toMatchObject({ code: "bad_variable" });
    await expect(box.run("true", { cwd: ".\0--share-net" })).rejects.toMatchObject({ code: "sandbox_failed" });
  });

  test("a command that takes more memory than it may fails", async () => {
    using box = await bench({ settings: { memory: 100 << 20, cpus: 1, pids: 200 } });
    const take = async (megabytes) => (await box.run(`perl -e '$a = "x" x (shift() << 20)' ${megabytes}`)).code === 0;
    expect([await take(8), await take(300)]).toEqual([true, false]);
  });

  test("the limits are a systemd scope where systemd can make one", async () => {
    const systemdRun = saying('echo "$@" >"$0.args"; while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"');
    using box = await bench({
      settings: { memory: 1 << 30, cpus: 1.5 },
      files: { "bin/systemd-run": systemdRun },
      env: pathOf("bin"),
    });
    expect((await box.run("echo ran")).out).toBe("ran\n");
    expect(readFileSync(join(box.user, "bin/systemd-run.args"), "utf8")).toMatch(
      /--scope .*MemoryMax=1073741824 .*CPUQuota=150% .*bwrap/,
    );
  });

  test("four commands at once each have a fresh Postgres on one port", async () => {
    using box = await bench();
    const bin = `/usr/lib/postgresql/${readdirSync("/usr/lib/postgresql").at(-1)}/bin`;
    const postgres = {
      name: "postgres",
      run: `${bin}/initdb -A trust --no-sync -U postgres /tmp/pg && ${bin}/postgres -D /tmp/pg -k /tmp`,
      ready: `${bin}/pg_isready`,
      env: { PGHOST: "localhost", PGUSER: "postgres" },
      timeout: 100_000,
    };
    const columns = ["a", "b", "c", "d"];
    const migrate = (column) =>
      `read _; ${bin}/psql -qA -c 'create table users (${column} int)' -c 'table users' | head -1`;
    const all = await Promise.all(columns.map((column) => box.start(migrate(column), { services: [postgres] })));
    const results = await Promise.all(all.map((each) => finish(each, "\n")));
    expect(results.map(({ out, err }) => (out + err).trim())).toEqual(columns);
  });

  test("an inspection starts a command and lists the registries", async () => {
    using box = await bench({ files: { ".npmrc": "@corp:registry=https://npm.corp.test/" } });
    const facts = await inspectSandbox(box.settings, box.host);
    expect(facts).toMatchObject({ type: "bubblewrap", registries: expect.arrayContaining(["https://npm.corp.test"]) });
  });
});
