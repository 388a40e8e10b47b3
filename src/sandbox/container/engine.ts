import { execFile } from "node:child_process";
import { JidokaError } from "../../core/errors.js";
import { shellWord } from "../../core/text.js";
import { findProgram } from "../../system/files.js";
import { missingProgram } from "../diagnosis.js";

/** Podman or Docker. */
export class Engine {
  readonly program: string;
  readonly isPodman: boolean;
  /** The client runs outside the sandbox, as the user would run it. Nothing of a command's is ever added. */
  readonly env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv, need: string) {
    const podman = findProgram("podman", env);
    const program = podman ?? findProgram("docker", env);
    if (!program) throw missingProgram("podman", need, env);
    this.program = program;
    this.isPodman = podman !== undefined;
    this.env = env;
  }

  ask(args: string[], signal?: AbortSignal): Promise<{ ok: boolean; output: string }> {
    return new Promise((resolve) => {
      execFile(
        this.program,
        args,
        { env: this.env, signal, killSignal: "SIGKILL", maxBuffer: 64 << 20 },
        (error, stdout, stderr) => resolve({ ok: !error, output: (stdout + stderr).trim() }),
      ).stdin?.end();
    });
  }

  /** Images are never pulled in passing: that would spend a command's time, and run what nobody chose to fetch. */
  async requireImage(image: string, next = `Run: ${this.program} pull ${image}`): Promise<void> {
    if ((await this.ask(["image", "inspect", "--format", "{{.Id}}", "--", image])).ok) return;
    const engine = await this.ask(["info"]);
    throw new JidokaError("sandbox_unavailable", {
      message: engine.ok
        ? `The image ${image} is not on this machine.`
        : `${this.program} does not answer: ${engine.output.slice(-500)}`,
      next: engine.ok ? next : `Start it, until \`${this.program} info\` succeeds.`,
    });
  }

  /** The arguments that every container starts with: no network, and no way to gain privileges. */
  run(name: string): string[] {
    return [
      ...[this.program, "run", "--name", name, "--pull=never", "--network=none", "--security-opt=no-new-privileges"],
      ...(this.isPodman ? ["--http-proxy=false"] : []),
    ];
  }

  /**
   * Shell text for `watch.sh` that ends and removes a container, and a folder of its files. The client ($$) is given
   * time to leave by itself: one that is killed while it makes a container leaves a process that no engine knows of.
   */
  farewell(name: string, folder: string): string {
    const engine = shellWord(this.program);
    return `tries=0
      while kill -0 $$ && [ $((tries += 1)) -le 100 ]; do ${engine} kill ${name}; sleep 0.1; done
      ${engine} rm --force --volumes ${this.isPodman ? "--time=0" : ""} ${name}
      rm -rf ${shellWord(folder)}`;
  }
}
