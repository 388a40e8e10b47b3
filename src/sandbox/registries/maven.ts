import { dirname, join } from "node:path";
import { type Json, record } from "../../core/json.js";
import { findProgram } from "../../system/files.js";
import { realOf } from "../links.js";
import { basic } from "../network/hosts.js";
import { type Ecosystem, registryAt, withoutCredentials, withPublic } from "./registry.js";
import { expanded, listOf, readSettings, textOf, type User } from "./settings-files.js";

const PUBLIC = [
  "https://repo.maven.apache.org/",
  "https://repo1.maven.org/",
  "https://plugins.gradle.org/",
  "https://services.gradle.org/",
];
/** Maven's stock settings name only 0.0.0.0, as the mirror that blocks plain HTTP. */
const RELEVANT = /<url>(?!http:\/\/0\.0\.0\.0)|<server>/;

const withoutComments = (xml: string) => xml.replace(/<!--[^]*?-->/g, "");
const children = (parent: Json, list: string, item: string) => listOf(record(parent[list])[item]).map(record);

/** Maven, and Gradle's public repositories. */
export async function maven({ env, home }: User): Promise<Ecosystem> {
  const mvn = findProgram("mvn", env);
  const paths = [join(home, ".m2/settings.xml"), mvn && join(dirname(realOf(mvn)), "../conf/settings.xml")];
  const files = await Promise.all(
    paths.map(async (path) => record((await readSettings(path, "xml", RELEVANT, withoutComments)).settings)),
  );
  const all = (list: string, item: string) => files.flatMap((file) => children(file, list, item));
  const value = (text: unknown) => expanded(textOf(text) ?? "", env);
  const mirrors = all("mirrors", "mirror").filter(({ blocked }) => blocked !== "true");
  const profiles = all("profiles", "profile");
  const repositories = profiles.flatMap((profile) => [
    ...children(profile, "repositories", "repository"),
    ...children(profile, "pluginRepositories", "pluginRepository"),
  ]);
  const configured = [...mirrors, ...repositories].flatMap(({ id, url }) => {
    const server = all("servers", "server").find((each) => each.id === id && each.password);
    return registryAt(value(url), server && basic(value(server.username), value(server.password)));
  });
  const main = mirrors.find(({ mirrorOf }) =>
    value(mirrorOf)
      .split(",")
      .some((name) => /^(external:)?\*$/.test(name.trim())),
  );
  const registries = withPublic(configured, main && value(main.url), PUBLIC);
  if (configured.length === 0) return { registries };

  // A profile's properties often hold passwords, so only its repositories go in.
  const profile = profiles.map(({ id, activation, repositories, pluginRepositories }) => ({
    id,
    activation,
    repositories,
    pluginRepositories,
  }));
  const activeProfile = files.flatMap((file) => listOf(record(file.activeProfiles).activeProfile));
  const { XMLBuilder } = await import("fast-xml-parser");
  const settings = { mirrors: { mirror: mirrors }, profiles: { profile }, activeProfiles: { activeProfile } };
  const xml = new XMLBuilder({ format: true }).build({ settings });
  return { registries, files: { ".m2/settings.xml": withoutCredentials(expanded(xml, env)) } };
}
