import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const userHome = (env: NodeJS.ProcessEnv): string => env.HOME || homedir();

/** Where all state lives. */
export const stateFolder = (env: NodeJS.ProcessEnv): string =>
  resolve(env.JIDOKA_HOME || join(env.XDG_STATE_HOME || join(userHome(env), ".local/state"), "jidoka"));

export const configFolder = (env: NodeJS.ProcessEnv): string => env.XDG_CONFIG_HOME || join(userHome(env), ".config");

export const userConfigFile = (env: NodeJS.ProcessEnv): string => join(configFolder(env), "jidoka/config.yaml");

export const CONFIG_FILE = ".jidoka/config.yaml";

export const SKILL_FOLDERS = [".claude/skills/jidoka", ".agents/skills/jidoka"];

/** What `jidoka init` writes. Left uncommitted, it is nobody's unfinished work. */
export const OWN_FOLDERS = [".jidoka", ...SKILL_FOLDERS];

/** The variables for a home of its own, with an embedded ledger, inside one that shares a database. */
export const homeApart = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  env.JIDOKA_DATABASE_URL ? { JIDOKA_DATABASE_URL: "", JIDOKA_HOME: join(stateFolder(env), "local") } : {};
