import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../../src/system/files.js";
import { scratch, writeFiles } from "../support/scratch.js";

const PROGRAMS =
  "sh bash cat cp curl dirname env grep head id ls mkdir mktemp perl printf readlink rm sleep tail touch";
/** The Containerfile installs nothing where it finds these. */
const BUILD_TOOLS = "git python3 make g++ ps";

const shell = (script, ...args) => execFileSync("sh", ["-ec", script, "sh", ...args], { encoding: "utf8" }).trim();

/** A podman store of its own, with one image made from this machine's programs, since tests reach no registry. */
export function localImage() {
  const folder = scratch();
  chmodSync(folder.path, 0o755);
  writeFiles(folder.path, {
    "containers.conf": `[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "${folder.path}/tmp"\n`,
    "storage.conf": `[storage]\ndriver = "overlay"\ngraphroot = "${folder.path}/store"\nrunroot = "${folder.path}/run"\n`,
  });
  const env = {
    CONTAINERS_CONF: join(folder.path, "containers.conf"),
    CONTAINERS_STORAGE_CONF: join(folder.path, "storage.conf"),
  };
  const podman = (...args) =>
    execFileSync("podman", args, { env: { ...process.env, ...env }, encoding: "utf8", stdio: "pipe" });

  const programs = `${PROGRAMS} ${BUILD_TOOLS}`.split(" ").map((name) => findProgram(name, { PATH: "/usr/bin" }));
  const perlModules = readdirSync("/usr/lib")
    .map((name) => `/usr/lib/${name}/perl-base`)
    .filter(existsSync);
  const libraries = shell(`ldd "$@" | grep -o '/[^ :]* (' | tr -d ' ('`, ...programs).split("\n");
  const root = join(folder.path, "rootfs");
  for (const path of ["tmp", "etc", "usr/bin", ...libraries.map(dirname)])
    mkdirSync(join(root, path), { recursive: true });
  shell(
    `root=$1; shift; cp -RL --parents "$@" "$root"; ln -s usr/bin "$root/bin"; chmod 1777 "$root/tmp"; tar -C "$root" -cf "$root.tar" .`,
    root,
    ...programs,
    ...new Set(libraries),
    ...perlModules,
  );
  const name = "localhost/made-from-local-files";
  podman("import", "--change", "ENV PATH=/usr/bin", `${root}.tar`, name);
  return {
    name,
    env,
    podman,
    remove() {
      podman("rmi", "--all", "--force");
      // The store may keep itself mounted.
      shell(`umount "$1/store/overlay" 2>/dev/null || true`, folder.path);
      folder[Symbol.dispose]();
    },
  };
}
