/** What a code phase can do. The function itself runs in jidoka's process, outside the sandbox. */
export interface CodeTools {
  /** Runs a shell command in the sandbox, in the phase's workspace. A non-zero exit fails the phase, unless `mayFail`. */
  exec(
    command: string,
    options?: { mayFail?: boolean; env?: Record<string, string>; network?: string[] },
  ): Promise<{ exitCode: number; output: string }>;
  /** The text of an artefact, or else of a repository file as the phase found it. Undefined if there is neither. */
  read(path: string): Promise<string | undefined>;
  /** Writes a repository file. The phase needs `writes`. */
  write(path: string, text: string): Promise<void>;
  /** Leaves a hand-off file that every later phase can read and no agent can change. */
  writeArtifact(name: string, text: string): Promise<void>;
  /** The paths that differ from the run's base. */
  changedFiles(): Promise<string[]>;
  /** Fires when the run is interrupted or cancelled. */
  signal: AbortSignal;
}

export interface CodeOptions {
  /** Globs of the files that the phase may change. Without it, whatever its commands change is thrown away. */
  writes?: string[];
  /** What the phase depends on. A resume stops rather than replay a result that was recorded for other input. */
  input?: unknown;
}
