import { JidokaError } from "../../core/errors.js";
import { buildSandboxImage } from "../../sandbox/container/image.js";
import type { Session } from "../session.js";

export async function sandbox(session: Session, [action]: [string], { from }: { from?: string }): Promise<undefined> {
  if (action !== "build") {
    throw new JidokaError("bad_usage", { message: `sandbox has no "${action}".`, next: "Run: jidoka sandbox build" });
  }
  const { env, signal } = session;
  const image = await buildSandboxImage({ env, signal, base: from, progress: process.stderr });
  session.print({ image }, () => [`Built ${image}. To use it, set sandbox.type to container in the config.`]);
}
