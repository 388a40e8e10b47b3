import { join } from "node:path";
import { record } from "../../core/json.js";
import { type Ecosystem, registryAt, withoutCredentials, withPublic } from "./registry.js";
import { readSettings, textOf, type User } from "./settings-files.js";

const PUBLIC = ["https://index.crates.io/", "https://static.crates.io/"];

const webAddress = (index: unknown) => textOf(index)?.replace(/^sparse\+/, "");
const toml = (value: string) => JSON.stringify(withoutCredentials(value));

export async function cargo({ env, home }: User): Promise<Ecosystem> {
  const folder = env.CARGO_HOME || join(home, ".cargo");
  const read = async (name: string) => ({
    ...(await readSettings(join(folder, name), "toml", /registr|cainfo/)),
    ...(await readSettings(join(folder, `${name}.toml`), "toml", /registr|cainfo/)),
  });
  const [config, credentials] = await Promise.all([read("config"), read("credentials")]);
  const indexes = new Map(
    Object.entries(record(config.registries)).map(([name, own]) => [name, textOf(record(own).index)]),
  );
  for (const [variable, index] of Object.entries(env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1];
    if (name) indexes.set(name.toLowerCase().replaceAll("_", "-"), index);
  }
  const tokenOf = (name: string) =>
    env[`CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}_TOKEN`] ??
    [credentials, config].map((file) => textOf(record(record(file.registries)[name]).token)).find(Boolean);

  const named = [...indexes].flatMap(([name, index]) => (index ? { name, index, token: tokenOf(name) } : []));
  const sources = Object.entries(record(config.source)).map(([name, own]) => ({ name, own: record(own) }));
  const mirrors = sources.flatMap(({ name, own }) =>
    typeof own.registry === "string" ? { name, index: own.registry } : [],
  );
  const replacement = sources.find(({ name }) => name === "crates-io")?.own["replace-with"];
  const main = [...named, ...mirrors].find(({ name }) => name === replacement);
  const sections = [
    // Cargo will not ask a private registry without some token. The proxy puts the real one in its place.
    ...named.map(
      ({ name, index, token }) =>
        `[registries.${toml(name)}]\nindex = ${toml(index)}\n${token ? 'token = "jidoka"\ncredential-provider = "cargo:token"\n' : ""}`,
    ),
    ...mirrors.map(({ name, index }) =>
      name === "crates-io" ? "" : `[source.${toml(name)}]\nregistry = ${toml(index)}\n`,
    ),
    ...(main ? [`[source.crates-io]\nreplace-with = ${toml(main.name)}\n`] : []),
  ];
  const configured = [
    ...named.flatMap(({ index, token }) => registryAt(webAddress(index), token)),
    ...mirrors.flatMap(({ index }) => registryAt(webAddress(index))),
  ];
  return {
    // A mirror of the index often leaves the crates themselves where they are.
    registries: [...withPublic(configured, webAddress(main?.index), PUBLIC), ...registryAt(PUBLIC[1])],
    authorities: [textOf(record(config.http).cainfo) ?? []].flat(),
    files: sections.length > 0 ? { ".cargo/config.toml": sections.join("") } : {},
  };
}
