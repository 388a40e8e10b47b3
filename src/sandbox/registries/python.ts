import { join } from "node:path";
import { configFolder } from "../../config/folders.js";
import { record } from "../../core/json.js";
import { type Ecosystem, registryAt, withoutCredentials, withPublic } from "./registry.js";
import { listOf, readSettings, textOf, type User } from "./settings-files.js";

const PUBLIC = ["https://pypi.org/", "https://files.pythonhosted.org/"];

const wordsOf = (value: unknown): string[] => listOf(value).flatMap((each) => textOf(each)?.match(/\S+/g) ?? []);

/** pip's INI lets a value run on over indented lines, and takes `:` for `=` and `_` for `-`. */
const plainIni = (text: string) =>
  text
    .replace(/\r?\n[ \t]+(?=\S)(?![\w-]+\s*=)/g, " ")
    .replace(/^[ \t]*([\w-]+)\s*[:=]/gm, (_, key: string) => `${key.replaceAll("_", "-")}=`);

/** pip and uv. Each is told of the other's index when it has none of its own. */
export async function python(user: User): Promise<Ecosystem> {
  const { env, home } = user;
  const folders = [
    "/etc",
    join(home, ".pip"),
    join(home, "Library/Application Support/pip"),
    join(configFolder(user.env), "pip"),
  ];
  const paths = [...folders.map((folder) => join(folder, "pip.conf")), env.PIP_CONFIG_FILE];
  const files = await Promise.all(paths.map((path) => readSettings(path, "ini", /index.url|cert/, plainIni)));
  const pip = Object.fromEntries(
    files.flatMap((file) => [file.global, file.install].flatMap((part) => Object.entries(record(part)))),
  );
  const uv = await readSettings(env.UV_CONFIG_FILE ?? join(configFolder(user.env), "uv/uv.toml"), "toml", /index/);
  const indexes = listOf(uv.index).map(record);

  const pipMain = env.PIP_INDEX_URL || textOf(pip["index-url"]);
  const uvMain =
    env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || textOf(indexes.find((index) => index.default)?.url ?? uv["index-url"]);
  const pipExtra = wordsOf(env.PIP_EXTRA_INDEX_URL ?? pip["extra-index-url"]);
  const uvExtra = wordsOf([
    env.UV_INDEX,
    env.UV_EXTRA_INDEX_URL,
    ...listOf(uv["extra-index-url"]),
    ...indexes.map((index) => !index.default && index.url),
  ]);
  const main = pipMain ?? uvMain;
  const configured = [pipMain, uvMain, ...pipExtra, ...uvExtra].flatMap((address) =>
    registryAt(address?.replace(/^[\w-]+=/, "")),
  );
  const variables = {
    PIP_INDEX_URL: main,
    PIP_EXTRA_INDEX_URL: pipExtra.join(" "),
    PIP_TRUSTED_HOST: configured.flatMap(({ url }) => (url.protocol === "http:" ? url.host : [])).join(" "),
    UV_DEFAULT_INDEX: uvMain ?? pipMain,
    UV_INDEX: uvExtra.join(" "),
  };
  return {
    registries: withPublic(configured, main, PUBLIC),
    authorities: wordsOf(pip.cert),
    env: Object.fromEntries(
      Object.entries(variables).flatMap(([name, value]) => (value ? [[name, withoutCredentials(value)]] : [])),
    ),
  };
}
