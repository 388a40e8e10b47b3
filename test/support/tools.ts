import { homedir } from "node:os";
import { join } from "node:path";

/** Where scripts/setup.sh puts the tools that no system package provides. */
export const TOOLS =
  process.env.JIDOKA_TEST_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "jidoka-tools");

/** The folder of executables of one `npm_tool`. */
export const npmToolBin = (folder) => join(TOOLS, folder, "node_modules/.bin");
