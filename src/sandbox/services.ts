import { JidokaError } from "../core/errors.js";
import type { ServiceSettings } from "../core/settings.js";
import { shellWord } from "../core/text.js";

/** What `init.sh` needs to start the services that are commands, and the variables that all services export. */
export function serviceVariables(services: ServiceSettings[] = []): Record<string, string> {
  const steps = services.flatMap(({ run, image, ready = "true", timeout }, index) => {
    if (image !== undefined || run === undefined) return [];
    return `report service-${index}; start_service ${shellWord(run)} ${shellWord(ready)} ${timeout / 1000}`;
  });
  const exported = Object.fromEntries(services.flatMap(({ env }) => Object.entries(env)));
  return steps.length > 0 ? { ...exported, JIDOKA_SERVICES: steps.join("\n") } : exported;
}

export const serviceFault = ({ name, timeout }: ServiceSettings, output: string): JidokaError =>
  new JidokaError("service_not_ready", {
    message: `The service ${name} failed, or was not ready within ${timeout / 1000} s. Its output:\n${output || "(none)"}`,
    next: `Mend services.${name} in the config, or raise its timeout.`,
  });

export function refuseImageServices(services: ServiceSettings[] = []): void {
  const service = services.find(({ image }) => image !== undefined);
  if (!service) return;
  throw new JidokaError("service_needs_container", {
    message: `The service ${service.name} is an image, and this sandbox cannot run one.`,
    next: `Use the bubblewrap or container sandbox, or give services.${service.name} a \`run\` command in place of \`image\`.`,
  });
}
