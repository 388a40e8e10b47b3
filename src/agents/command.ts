import { answer } from "./endings.js";
import { unknownUsage } from "./common.js";
import type { Translator } from "./translator.js";

const INTERRUPTED = 75;

/** Any program: the prompt on stdin, the envelope last on stdout. */
export const translator: Translator = {
  invoke: ({ prompt, roleName, attempt, conversation, paths }) => ({
    args: [],
    stdin: prompt,
    env: {
      JIDOKA_ROLE: roleName,
      JIDOKA_ATTEMPT: String(attempt),
      JIDOKA_CONVERSATION: conversation.id,
      JIDOKA_RESUME: conversation.resume ? "1" : "0",
      JIDOKA_ARTIFACTS: paths.artifacts,
    },
    files: {},
  }),
  reader: () => ({
    usage: unknownUsage,
    ending: (exit, now) =>
      exit.code === INTERRUPTED
        ? { kind: "interrupted", message: `The agent exited with code ${INTERRUPTED}: it was interrupted.` }
        : answer(exit.stdout, exit, now),
  }),
};
