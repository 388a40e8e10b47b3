// Stands in for jidoka in the tests that kill it: starts the commands that it is given, and stays.
import { openSandbox } from "../../src/sandbox/open.js";

const { settings, host, commands, dieAfterMs } = JSON.parse(process.env.PLAN);
const sandbox = await openSandbox(settings, host);
const starts = commands.map((command) => sandbox.start(command));
if (dieAfterMs !== undefined) setTimeout(() => process.kill(process.pid, "SIGKILL"), dieAfterMs);
await Promise.all(starts);
