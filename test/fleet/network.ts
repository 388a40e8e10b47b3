import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";

const ip = (...args) => execFileSync("ip", args, { env: { PATH: "/usr/sbin:/sbin:/usr/bin:/bin" }, encoding: "utf8" });

/** Carries connections from one address to another. */
function forward(createServer, connect, port, from, to) {
  return createServer((near) => {
    const far = connect(port, to);
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy());
  }).listen(port, from);
}

/**
 * A network namespace with two cables to this one: for the database, and for a forge that listens on loopback here
 * and is made to appear on loopback there. A cable that is pulled drops packets and tells nobody.
 */
export async function networkOf(number, forgePort) {
  if (/\bdefault\b/.test(ip("route"))) throw new Error("This test lays cables, so run it under scripts/offline.sh");
  const cables = { database: `10.77.${number}`, forge: `10.78.${number}` };
  const script = `const net = require("node:net");
    console.log();
    process.stdin.once("data", () => (${forward})(net.createServer, net.connect, ${forgePort}, "127.0.0.1", "${cables.forge}.1"));`;
  const holder = spawn("unshare", ["--net", process.execPath, "-e", script], { stdio: ["pipe", "pipe", "inherit"] });
  await once(holder.stdout, "data");
  const within = ["nsenter", `--net=/proc/${holder.pid}/ns/net`];
  const ipThere = (...args) =>
    execFileSync(within[0], [within[1], "env", "PATH=/usr/sbin:/sbin:/usr/bin", "ip", ...args]);
  ipThere("link", "set", "lo", "up");
  for (const [name, subnet] of Object.entries(cables)) {
    ip("link", "add", "name", `${name}${number}`, "type", "veth", "peer", "name", name, "netns", String(holder.pid));
    ip("address", "add", `${subnet}.1/24`, "dev", `${name}${number}`);
    ip("link", "set", "dev", `${name}${number}`, "up");
    ipThere("address", "add", `${subnet}.2/24`, "dev", name);
    ipThere("link", "set", "dev", name, "up");
  }
  const relay = forward(createServer, connect, forgePort, `${cables.forge}.1`, "127.0.0.1");
  holder.stdin.write("\n");
  return {
    within,
    databaseHost: `${cables.database}.1`,
    plug: (name, plugged) => ip("link", "set", "dev", `${name}${number}`, plugged ? "up" : "down"),
    async [Symbol.asyncDispose]() {
      relay.close();
      await Promise.all([once(holder, "exit"), holder.kill()]);
    },
  };
}
