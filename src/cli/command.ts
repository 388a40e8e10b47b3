import type { Session } from "./session.js";

/** Commander's parsed flags. */
export type Flags = Record<string, string | string[] | boolean | undefined>;

/** Gives the exit code; nothing means 0. Its last two parameters are typed by the action itself. */
export type Action = (session: Session, args: never, flags: never) => Promise<number | undefined>;

/** A command's help, apart from its code, so that `--help` loads none of that. */
export interface CommandSpec {
  /** Such as `show <run>`. */
  usage: string;
  summary: string;
  /** Flags and their help. A flag whose value ends in `...>` may be given many times. */
  options?: Record<string, string>;
  examples?: string[];
  load(): Promise<Action>;
}
