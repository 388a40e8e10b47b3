import { spawn } from "node:child_process";
import type { Writable } from "node:stream";
import { JidokaError } from "../../core/errors.js";
import { assetsFolder, exitOf, pipeOf } from "../launch.js";
import { Engine } from "./engine.js";

export const DEFAULT_IMAGE = "localhost/jidoka-sandbox:latest";

export interface ImageOptions {
  /** The caller's environment, for the engine. */
  env: NodeJS.ProcessEnv;
  /** A Debian or Ubuntu image to build on. Node's own by default. */
  base?: string;
  /** Where the engine's progress goes. */
  progress?: Writable;
  signal?: AbortSignal;
}

/** Builds the image that the container sandbox uses when `sandbox.image` names none. Returns its name. */
export async function buildSandboxImage({ env, base, progress, signal }: ImageOptions): Promise<string> {
  const engine = new Engine(env, "Building the sandbox's image");
  const folder = assetsFolder();
  const args = [
    "build",
    `--tag=${DEFAULT_IMAGE}`,
    `--file=${folder}/Containerfile`,
    ...(base ? [`--build-arg=BASE=${base}`] : []),
    folder,
  ];
  const child = spawn(engine.program, args, { env, signal, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [1, 2]) {
    pipeOf(child, stream).on("data", (chunk: Buffer) => {
      output = `${output}${chunk}`.slice(-1000);
      progress?.write(chunk);
    });
  }
  if ((await exitOf(child)) === 0) return DEFAULT_IMAGE;
  signal?.throwIfAborted();
  throw new JidokaError("image_build_failed", {
    message: `The sandbox's image could not be built:\n${output.trim()}`,
    next: "Mend that and try again, or set sandbox.image to an image of your own that has sh, perl and git.",
  });
}
