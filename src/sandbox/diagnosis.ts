import { existsSync } from "node:fs";
import { release } from "node:os";
import { JidokaError } from "../core/errors.js";
import { findProgram, readText } from "../system/files.js";

/** What decides why bubblewrap cannot make its namespaces. */
export interface HostFacts {
  kernel: string;
  inContainer: boolean;
  appArmorRestricts: boolean;
  /** The sysctl that switches user namespaces off, with a value that switches them on. */
  switchedOff?: string;
}

const INSTALLERS = {
  "apt-get": "apt-get install -y",
  dnf: "dnf install -y",
  pacman: "pacman -S",
  zypper: "zypper install -y",
  apk: "apk add",
};

export const OR_NO_SANDBOX = "To run with no sandbox at all, set `sandbox: { type: none }` in the config.";

export function missingProgram(name: string, need: string, env: NodeJS.ProcessEnv): JidokaError {
  const [, install] = Object.entries(INSTALLERS).find(([tool]) => findProgram(tool, env)) ?? [
    "",
    INSTALLERS["apt-get"],
  ];
  return new JidokaError("sandbox_unavailable", {
    message: `${need} needs ${name}, which is not installed.`,
    next: `Run: sudo ${install} ${name}\n${OR_NO_SANDBOX}`,
  });
}

export function hostFacts(): HostFacts {
  const sysctl = (name: string) => readText(`/proc/sys/${name.replace(".", "/")}`)?.trim();
  const switches = ["kernel.unprivileged_userns_clone=1", "user.max_user_namespaces=15000"];
  return {
    kernel: release(),
    inContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
    appArmorRestricts: sysctl("kernel.apparmor_restrict_unprivileged_userns") === "1",
    switchedOff: switches.find((setting) => sysctl(setting.replace(/=.*/, "")) === "0"),
  };
}

function remedy(facts: HostFacts, bwrap: string): [cause: string, next: string] {
  if (facts.kernel.endsWith("-Microsoft")) {
    return ["WSL 1 has no namespaces.", "In PowerShell, run: wsl --set-version <distribution> 2"];
  }
  if (facts.inContainer) {
    const options = ["seccomp", "apparmor", "systempaths"].map((guard) => `--security-opt ${guard}=unconfined`);
    return ["This container may not make namespaces.", `Start it with: docker run ${options.join(" ")} …`];
  }
  if (facts.appArmorRestricts) {
    const profile = `abi <abi/4.0>, profile jidoka-bwrap ${bwrap} flags=(unconfined) { userns, }`;
    return [
      "AppArmor lets only programs with a profile make user namespaces, as on Ubuntu since 23.10.",
      `Run: echo '${profile}' | sudo tee /etc/apparmor.d/jidoka-bwrap | sudo apparmor_parser -r`,
    ];
  }
  if (facts.switchedOff) return ["User namespaces are switched off.", `Run: sudo sysctl -w ${facts.switchedOff}`];
  return [
    "The kernel refused it.",
    `To see the fault alone, run: ${bwrap} --unshare-all --ro-bind / / --proc /proc true`,
  ];
}

/** Why bubblewrap could not start, with the one command that mends it. */
export function namespaceFault(output: string, facts: HostFacts, bwrap: string): JidokaError {
  const [cause, next] = remedy(facts, bwrap);
  return new JidokaError("sandbox_unavailable", {
    message: `The sandbox cannot start. ${cause} (${output})`,
    next: `${next}\n${OR_NO_SANDBOX}`,
  });
}
