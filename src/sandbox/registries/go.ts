import { join } from "node:path";
import { configFolder } from "../../config/folders.js";
import { variablesSet } from "../environment.js";
import { type Ecosystem, registryAt, withoutCredentials } from "./registry.js";
import { readSettings, type User } from "./settings-files.js";

const VARIABLES = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY"];

export async function go(user: User): Promise<Ecosystem> {
  const folder =
    process.platform === "darwin" ? join(user.home, "Library/Application Support") : configFolder(user.env);
  const file = await readSettings(user.env.GOENV || join(folder, "go/env"), "ini", /^GO/m);
  const settings = { ...variablesSet(file as NodeJS.ProcessEnv, VARIABLES), ...variablesSet(user.env, VARIABLES) };
  const proxies = (settings.GOPROXY ?? "https://proxy.golang.org").split(/[,|]/).map((entry) => entry.trim());
  const [sums = "", sumsAddress] = (settings.GOSUMDB ?? "sum.golang.org").split(" ");
  const addresses = [...proxies, sumsAddress ?? sums.replace(/\+.*/, "")].filter(
    (entry) => !/^(direct|off|)$/.test(entry),
  );
  return {
    registries: addresses.flatMap((address) => registryAt(address.includes("://") ? address : `https://${address}`)),
    env: Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, withoutCredentials(value)])),
  };
}
