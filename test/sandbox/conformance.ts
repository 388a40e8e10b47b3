import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { writeFiles } from "../support/scratch.js";
import { bench, bubblewrapsOf, certificate, finish, listener, sleeper, withOwnBubblewrap } from "./support.js";

const PATIENCE = { timeout: 60_000, interval: 50 };

function spawnOwner(box, plan) {
  const folder = join(box.root, "owner");
  if (!existsSync(folder)) {
    mkdirSync(join(folder, "node_modules"), { recursive: true });
    symlinkSync(join(import.meta.dirname, "../.."), join(folder, "node_modules/jidoka"));
    symlinkSync(
      join(import.meta.dirname, "../../node_modules/@anthropic-ai"),
      join(folder, "node_modules/@anthropic-ai"),
    );
    const entryPoints = [join(import.meta.dirname, "owner.ts")];
    const external = ["@anthropic-ai/*", "yaml"];
    buildSync({
      entryPoints,
      external,
      bundle: true,
      platform: "node",
      target: "node20",
      format: "esm",
      outfile: join(folder, "owner.mjs"),
    });
  }
  const PLAN = JSON.stringify({ settings: box.settings, host: box.host, ...plan });
  return spawn(process.execPath, [join(folder, "owner.mjs")], { env: { ...process.env, PLAN }, stdio: "inherit" });
}

/** What every sandbox does, `none` included. */
export function processContract(options) {
  test("a command gets its input, and its output and exit code come back unchanged", async () => {
    using box = await bench(options);
    const input = `${"é\0\x01started\n".repeat(50_000)}`;
    expect(await box.run("cat; printf oops >&2; exit 3", { input })).toEqual({ out: input, err: "oops", code: 3 });
  });

  test("the standard streams can be opened by name", async () => {
    using box = await bench(options);
    const result = await box.run("cat /dev/stdin >/dev/stdout; echo two >/dev/stderr", { input: "one" });
    expect(result).toEqual({ out: "one", err: "two\n", code: 0 });
  });

  test("a command may ignore its input", async () => {
    using box = await bench(options);
    expect(await box.run("echo done", { input: "x".repeat(1 << 20) })).toEqual({ out: "done\n", err: "", code: 0 });
  });

  test("a command that is killed or missing has failed, and its sandbox has not", async () => {
    using box = await bench(options);
    expect(await box.run("kill -9 $$")).toEqual({ out: "", err: "", code: 137 });
    expect(await box.run("", { argv: ["no-such-program"] })).toMatchObject({
      code: 127,
      err: expect.stringContaining("no-such-program"),
    });
  });

  test("a sandbox that cannot be made is an error, and not an exit code", async () => {
    using box = await bench(options);
    await expect(box.run("true", { cwd: "missing" })).rejects.toMatchObject({ code: "sandbox_failed" });
  });

  test("arguments and variables stay text, and none of the caller's variables comes in", async () => {
    using box = await bench({ ...options, env: (user) => ({ ...options.env?.(user), PLANTED_KEY: "sk-planted" }) });
    const odd = "-a 'b' \"c\" `d` $(touch x)\n\\e";
    const argv = ["/bin/sh", "-c", 'printf "%s|%s|%s" "$1" "$ODD" "$HOME"; env >&2', "sh", odd];
    const { out, err } = await box.run("", { argv, env: { ODD: odd } });
    expect(out).toBe(`${odd}|${odd}|${box.sandbox.pathOf("home", box.places.home)}`);
    expect(err).not.toMatch(/sk-planted|JIDOKA_WORD/);
  });

  test("a variable's value is in no process's arguments", async () => {
    using box = await bench(options);
    const [secret, nap] = [sleeper(), sleeper()];
    const process = await box.start(nap.command, { env: { KEY: secret.command } });
    await expect.poll(nap.running, PATIENCE).toBe(1);
    expect(secret.mentions()).toBe(0);
    process.stop();
    await process.exited;
  });

  test.for(["exits", "is stopped"])("no child is alive once a command %s", async (ending) => {
    using box = await bench(options);
    const nap = sleeper();
    const process = await box.start(`${nap.stubborn} read _`);
    await expect.poll(nap.running, PATIENCE).toBe(2);
    if (ending === "exits") process.stdin.end("\n");
    else process.stop();
    expect(await process.exited).toBe(ending === "exits" ? 0 : 137);
    expect(nap.running()).toBe(0);
  });

  test("no child outlives jidoka's SIGKILL", async () => {
    using box = await bench(withOwnBubblewrap(options));
    const nap = sleeper();
    const owner = spawnOwner(box, { commands: [box.commandOf(`${nap.stubborn} wait`)] });
    await expect.poll(nap.running, PATIENCE).toBe(2);
    owner.kill("SIGKILL");
    await expect.poll(() => nap.mentions() + bubblewrapsOf(box).length, PATIENCE).toBe(0);
  });

  test("nothing is left when jidoka is killed while sandboxes are being made", async () => {
    using box = await bench(withOwnBubblewrap(options));
    const nap = sleeper();
    const commands = Array(3).fill(box.commandOf(nap.command));
    for (const dieAfterMs of options.killDelays ?? [0, 4, 10])
      await once(spawnOwner(box, { commands, dieAfterMs }), "exit");
    await expect.poll(() => nap.mentions() + bubblewrapsOf(box).length, PATIENCE).toBe(0);
  });

  test("a service is ready before the command, shares its variables, and ends with it", async () => {
    using box = await bench(options);
    const nap = sleeper();
    const run = `sleep 0.1; echo "$WORD" >"$HOME/up"; ${nap.command}`;
    const services = [{ name: "db", run, ready: 'test -s "$HOME/up"', env: { WORD: "it's up" }, timeout: 60_000 }];
    expect(await box.run('cat "$HOME/up"; echo "$WORD"', { services })).toEqual({
      out: "it's up\nit's up\n",
      err: "",
      code: 0,
    });
    expect(nap.running()).toBe(0);
  });

  test.for([
    ["dies", "echo no disk; exit 1", "false", 60_000, /db[^]*no disk/],
    ["never answers its probe", "sleep 600", "sleep 600", 200, /db.*0\.2 s/],
  ])("a service that %s is an error, and the command does not run", async ([, run, ready, timeout, message]) => {
    using box = await bench(options);
    const error = await box
      .run("touch ran", { services: [{ name: "db", run, ready, env: {}, timeout }] })
      .catch((error) => error);
    expect(error.code).toBe("service_not_ready");
    expect(error.message).toMatch(message);
    expect(existsSync(join(box.places.workspace, "ran"))).toBe(false);
  });

  test("the wait for a service can be given up", async () => {
    using box = await bench(options);
    const nap = sleeper();
    const cancel = new AbortController();
    const services = [{ name: "db", run: nap.command, ready: "false", env: {}, timeout: 600_000 }];
    const outcome = box.start("true", { services, signal: cancel.signal }).catch((error) => error);
    await expect.poll(nap.running, PATIENCE).toBe(1);
    cancel.abort("cancelled");
    expect(await outcome).toBe("cancelled");
    expect(nap.running()).toBe(0);
  });
}

/** What every sandbox with walls does to files. */
export function fileContract(options) {
  test("the user's home, the checkout and jidoka's state cannot be read, even through a link", async () => {
    using box = await bench({ ...options, files: { ".ssh/key": "planted", "checkout/.env": "planted" } });
    writeFiles(box.host.stateFolder, { ledger: "planted" });
    symlinkSync(join(box.user, ".ssh/key"), join(box.places.workspace, "link"));
    const { out, code } = await box.run(
      `cat link ${box.user}/.ssh/key ${box.checkout}/.env ${box.host.stateFolder}/ledger`,
    );
    expect({ out, code }).toEqual({ out: "", code: 1 });
  });

  test("only the workspace, the home and the artefacts can be written", async () => {
    using box = await bench(options);
    const artifacts = box.sandbox.pathOf("artifacts", box.places.artifacts);
    const writable = `for folder in / /usr /etc; do [ ! -w $folder ] || echo $folder; done`;
    const { out } = await box.run(
      `echo a >a; echo a >"$HOME/a"; echo a >${artifacts}/a; echo a >${box.checkout}/a; ${writable}`,
    );
    expect(out).toBe("");
    for (const folder of Object.values(box.places)) expect(readFileSync(join(folder, "a"), "utf8")).toBe("a\n");
    expect(existsSync(join(box.checkout, "a"))).toBe(false);
  });

  test("a reviewer's workspace can be read and not changed", async () => {
    using box = await bench(options);
    writeFiles(box.places.workspace, { "sub/file": "kept" });
    const { out } = await box.run("echo x >file; rm -f file; cat file", { workspaceWritable: false, cwd: "sub" });
    expect(out).toBe("kept");
  });

  test("a path that is asked for is readable inside a hidden folder, and nothing beside it", async () => {
    using box = await bench({
      ...options,
      files: { "checkout/.git/objects/a": "object", "checkout/.git/config": "planted" },
    });
    const git = join(box.checkout, ".git");
    const { out } = await box.run(`echo x >${git}/objects/a; cat ${git}/objects/a ${git}/config`, {
      read: [`${git}/objects`],
    });
    expect(out).toBe("object");
  });

  test("a program in the home folder runs through its link, with its package", async () => {
    const files = {
      "lib/node_modules/cli/main": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../dep/word"',
      "lib/node_modules/dep/word": "works",
    };
    using box = await bench({ ...options, files });
    const program = join(box.user, "cli");
    symlinkSync("lib/node_modules/cli/main", program);
    expect(await box.run("", { argv: [program], programs: [program] })).toEqual({ out: "works", err: "", code: 0 });
  });
}

/** What every sandbox with namespaces does. */
export function namespaceContract(options) {
  test("a command is an ordinary user with no capabilities, fixed paths and a /tmp of its own", async () => {
    using box = await bench(options);
    const script = `id -un; pwd; echo $HOME; ls /tmp/mine; touch /tmp/mine; grep -E 'CapEff|NoNewPrivs' /proc/self/status
      [ "$(id -u)" != 0 ] || echo root; [ ! -w /proc/sys/kernel/core_pattern ] || echo kernel; [ ! -d /proc/${process.pid} ] || echo pids`;
    const expected = "agent\n/workspace\n/home/agent\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n";
    expect([(await box.run(script)).out, (await box.run(script)).out]).toEqual([expected, expected]);
  });

  test("with no grant, the host's loopback cannot be reached", async () => {
    using box = await bench(options);
    using server = await listener();
    expect((await box.run(`curl -s ${server.url}`)).code).toBe(7);
    expect(server.requests).toEqual([]);
  });

  test("parallel commands each reach their own server on port 3000", async () => {
    using box = await bench(options);
    const serve = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 3000, Listen => 5) or die;
      while ($c = $s->accept) { sysread $c, $_, 999; print $c "HTTP/1.0 200 OK\\r\\n\\r\\n$ENV{NAME}"; close $c }'`;
    const servicesOf = (NAME) => [
      { name: "web", run: serve, ready: "curl -s localhost:3000", env: { NAME }, timeout: 60_000 },
    ];
    const names = ["a", "b", "c"];
    const all = await Promise.all(
      names.map((name) => box.start("read _; curl -s localhost:3000", { services: servicesOf(name) })),
    );
    const results = await Promise.all(all.map((each) => finish(each, "\n")));
    expect(results.map(({ out }) => out)).toEqual(names);
  });

  test("a granted local port is at the same address inside, and the others are refused and reported", async () => {
    using box = await bench(options);
    using granted = await listener();
    using other = await listener();
    const script = `curl -s localhost:${granted.port} ${granted.url}; curl -s ${other.url}; echo " $?"
      curl -s --noproxy '' ${other.url}; curl -sp --noproxy '' http://2130706433:${other.port}`;
    const { out } = await box.run(script, { network: { hosts: [`localhost:${granted.port}`] } });
    expect(out).toMatch(/^hellohello 7\njidoka refused/);
    expect(other.requests).toEqual([]);
    expect(box.refusals).toEqual(Array(2).fill(`127.0.0.1:${other.port} it is not among the allowed hosts`));
  });

  test("a command cannot use the grant of one that runs beside it", async () => {
    using box = await bench(options);
    using server = await listener();
    const script = `read _; curl -s ${server.url}; curl -sf --noproxy '' ${server.url}`;
    const holder = await box.start(script, { network: { hosts: [`localhost:${server.port}`] } });
    expect((await box.run(script, { network: { hosts: ["example.test"] } })).out).toBe("");
    expect((await finish(holder)).out).toBe("hellohello");
  });

  test("the gateway adds the key, keeps to its upstream, and streams", async () => {
    const tls = certificate();
    using box = await bench({
      ...options,
      files: { "ca.pem": tls.cert },
      env: (user) => ({ ...options.env?.(user), SSL_CERT_FILE: `${user}/ca.pem` }),
    });
    let answer;
    using model = await listener((request, response) => request.pipe((answer = response), { end: false }), tls);
    const gateway = { upstream: `${model.url}/base`, headers: { "X-Api-Key": "sk-real" } };
    const script = `curl -sN -H 'x-api-key: dummy' -H 'host: other.test' -d first '${box.sandbox.gatewayUrl}//v1?q=1'; env`;
    const process = await box.start(script, { network: { gateway } });
    await once(process.stdout, "readable");
    expect(String(process.stdout.read())).toBe("first");
    answer.end("last");
    const { out } = await finish(process);
    expect(out).toMatch(/^last/);
    expect(out).not.toContain("sk-real");
    expect(model.requests).toMatchObject([
      { url: "/base//v1?q=1", headers: { "x-api-key": "sk-real", host: `127.0.0.1:${model.port}` } },
    ]);
  });

  test("a registry gives downloads with the user's token, which stays outside, and takes no upload", async () => {
    const tls = certificate();
    using registry = await listener(undefined, tls);
    const npmrc = (user) =>
      `registry=${registry.url}/\n//127.0.0.1:${registry.port}/:_authToken=npm-planted\ncafile=${user}/ca.pem\n`;
    using box = await bench({
      ...options,
      files: { "ca.pem": tls.cert },
      before: (user) => writeFileSync(join(user, ".npmrc"), npmrc(user)),
    });
    const uploads = ["PUT", "POST", "DELETE", "GET"]
      .map((method) => `curl -sf -X ${method} -d x ${registry.url}/pkg`)
      .join(";");
    const script = `curl -sS ${registry.url}/pkg; ${uploads}; (env; cat ~/.npmrc; grep -r npm-planted /run/jidoka) >&2`;
    const { out, err } = await box.run(script, { network: { registries: true } });
    expect(out).toBe("hello");
    expect(err).toContain(`registry=${registry.url}/`);
    expect(err).not.toContain("npm-planted");
    expect(registry.requests).toMatchObject([{ method: "GET", headers: { authorization: "Bearer npm-planted" } }]);
    expect(box.refusals).toEqual(Array(4).fill(expect.stringContaining("downloads only")));
  });
}
