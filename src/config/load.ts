import { resolve } from "node:path";
import { JidokaError } from "../core/errors.js";
import { type CheckSettings, PROVIDER_TYPES, type ProviderSettings, type RoleSettings } from "../core/settings.js";
import { readText } from "../system/files.js";
import { packageFile } from "../system/package.js";
import { type Config, DEFAULT_CONTEXT_BUDGET, DEFAULT_LIMITS, DEFAULT_REVIEW, ROSTER } from "./config.js";
import { deploySettings, githubSettings } from "./delivery.js";
import { detectToolchains, type ReadFile } from "./detect.js";
import { CONFIG_FILE, userConfigFile, userHome } from "./folders.js";
import { parseConfigFile, type ParsedFile, suggest } from "./parse.js";
import { type RepositoryFile, repositoryFile, type UserFile, userFile } from "./schema.js";
import { promptText } from "./typed-text.js";

export interface ConfigSource {
  /** Reads the checkout, or a commit. */
  read: ReadFile;
  checkout: string;
  env: NodeJS.ProcessEnv;
  /** The provider for roles that name none when `defaults` names none either. */
  firstProvider: () => string | undefined;
}

export interface LoadedConfig {
  config: Config;
  /** What was chosen for the user, in words for them. */
  chosen: string[];
}

interface Files {
  repository: ParsedFile<RepositoryFile>;
  user: ParsedFile<UserFile>;
}

export const loadUserFile = (env: NodeJS.ProcessEnv): ParsedFile<UserFile> =>
  parseConfigFile(userConfigFile(env), readText(userConfigFile(env)) ?? "", userFile);

async function loadRepositoryFile(read: ReadFile): Promise<ParsedFile<RepositoryFile>> {
  const source = await read(CONFIG_FILE);
  if (source === undefined && (await read(".jidoka/config.yml")) !== undefined) {
    const next = `Rename it to ${CONFIG_FILE}.`;
    throw new JidokaError("bad_config", { message: ".jidoka/config.yml is not read under that name.", next });
  }
  return parseConfigFile(CONFIG_FILE, source ?? "", repositoryFile);
}

async function commandsOf(file: RepositoryFile, read: ReadFile, chosen: string[]) {
  const given = file.checks && Object.values(file.checks).map(({ run }) => run);
  const toolchains = given && file.setup !== undefined ? [] : await detectToolchains(read, given);
  const tested = toolchains.flatMap(({ name, test }) => (test ? [{ name, run: test }] : []));
  const listed = Object.entries(file.checks ?? {}).map(([name, check]) => ({ name, ...check }));
  const found = tested.length === 1 ? tested.map(({ run }) => ({ name: "test", run })) : tested;
  const timeout = file.limits?.checkTimeout ?? DEFAULT_LIMITS.checkTimeout;
  const checks = (file.checks ? listed : found).map((check): CheckSettings => ({
    timeout,
    env: {},
    network: [],
    exclusive: false,
    ...check,
  }));
  const setup = (file.setup ?? toolchains.flatMap((each) => each.setup ?? []).join(" && ")) || undefined;
  if (setup && file.setup === undefined) chosen.push(`setup: ${setup}`);
  if (!file.checks) chosen.push(...checks.map(({ run }) => `check: ${run}`));
  return { setup, checks };
}

function providersOf({ repository, user }: Files): Record<string, ProviderSettings> {
  const builtIn = PROVIDER_TYPES.filter((type) => type !== "command").map((type) => [type, { type }] as const);
  const all = { ...Object.fromEntries(builtIn), ...user.value.providers, ...repository.value.providers };
  const known = Object.keys(all);
  for (const file of [repository, user]) {
    const roles = Object.entries(file.value.roles ?? {}).map(([name, role]) => ({ path: ["roles", name], role }));
    for (const { path, role } of [{ path: ["defaults"], role: file.value.defaults }, ...roles]) {
      for (const key of ["provider", "fallback"] as const) {
        const name = role?.[key];
        if (name === undefined || known.includes(name)) continue;
        throw file.fault([...path, key], `unknown provider "${name}".${suggest(name, known)}`);
      }
    }
  }
  return Object.fromEntries(Object.entries(all).map(([name, provider]) => [name, { env: [], ...provider }]));
}

async function promptOf(name: string, { repository }: Files, read: ReadFile): Promise<string> {
  const given = repository.value.roles?.[name]?.prompt;
  if (given !== undefined && !/^\S+\.(md|txt)$/.test(given)) return given;
  for (const path of given === undefined ? [`.jidoka/prompts/${name}.md`] : [given, `.jidoka/${given}`]) {
    const text = await read(path);
    if (text !== undefined) return promptText(path, text);
  }
  if (given !== undefined) throw repository.fault(["roles", name, "prompt"], `there is no file ${given}.`);
  const shipped = ROSTER[name] && readText(packageFile("prompts", `${name}.md`));
  if (shipped) return shipped;
  const own = `To add a role of your own, give it a prompt, or write .jidoka/prompts/${name}.md.`;
  throw repository.fault(["roles", name], `unknown role "${name}".${suggest(name, Object.keys(ROSTER))} ${own}`);
}

/** It is the user who pays, so a repository can lower their budgets and never raise them. */
const tighter = (user: UserFile["limits"] = {}, repository: RepositoryFile["limits"] = {}) =>
  Object.fromEntries(
    Object.entries(user).map(([key, most]) => [key, Math.min(most, repository[key as keyof typeof user] ?? most)]),
  );

export async function loadConfig({ read, checkout, env, firstProvider }: ConfigSource): Promise<LoadedConfig> {
  const files = { repository: await loadRepositoryFile(read), user: loadUserFile(env) };
  const [file, user] = [files.repository.value, files.user.value];
  const chosen: string[] = [];
  const hostPath = (path: string) => resolve(checkout, path.replace(/^~(?=\/|$)/, userHome(env)));

  const providers = providersOf(files);
  const defaults = { ...user.defaults, ...file.defaults };
  const [listed] = Object.keys({ ...file.providers, ...user.providers });
  const provider = defaults.provider ?? listed ?? firstProvider() ?? "claude";

  const roles: Record<string, RoleSettings> = {};
  for (const name of Object.keys({ ...ROSTER, ...file.roles })) {
    const role = { ...user.roles?.[name], ...file.roles?.[name] };
    // A default model belongs to the default provider; another CLI would not know it.
    const inherited = (role.provider ?? provider) === provider ? defaults : { thinking: defaults.thinking };
    roles[name] = {
      provider,
      mcp: {},
      network: [],
      writes: ROSTER[name] ?? [],
      ...inherited,
      ...role,
      contextBudget: role.contextBudget ?? DEFAULT_CONTEXT_BUDGET,
      extensions: role.extensions?.map(hostPath) ?? [],
      prompt: await promptOf(name, files, read),
    };
  }

  const review = { ...DEFAULT_REVIEW, ...file.review };
  const given = Object.entries(review.lenses ?? {});
  const lenses = (given.length > 0 ? given : [["review", {}] as const]).map(([name, lens]) => {
    const full = { name, role: "reviewer", rubric: review.rubric, ...lens };
    if (Object.hasOwn(roles, full.role)) return full;
    const message = `unknown role "${full.role}".${suggest(full.role, Object.keys(roles))}`;
    throw files.repository.fault(["review", "lenses", name, "role"], message);
  });

  const sandbox = { type: "auto" as const, ...user.sandbox, ...file.sandbox };
  const config: Config = {
    ...(await commandsOf(file, read, chosen)),
    setupNetwork: file.setupNetwork ?? [],
    prepare: file.prepare,
    fix: file.fix,
    services: Object.entries(file.services ?? {}).map(([name, each]) => ({ name, env: {}, timeout: 60_000, ...each })),
    protect: file.protect ?? [],
    copy: file.copy ?? [],
    trust: file.trust ?? [],
    labels: file.labels,
    providers,
    roles,
    limits: { ...DEFAULT_LIMITS, ...file.limits, ...tighter(user.limits, file.limits) },
    checksAtOnce: user.serve?.checks,
    review: { ...review, lenses },
    github: githubSettings(file.github),
    deploy: file.deploy && deploySettings(file.deploy),
    sandbox: { ...sandbox, read: [...(user.sandbox?.read ?? []), ...(file.sandbox?.read ?? [])].map(hostPath) },
  };
  return { config, chosen };
}
