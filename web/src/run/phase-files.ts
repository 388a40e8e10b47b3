import type { Reply } from "../api.js";

/** A phase's files. An agent names the artefacts, so one that has a log's name gets another label. */
export const filesOf = ({ artifacts, logs }: Pick<Reply<"phase">, "artifacts" | "logs">) => [
  ...artifacts.map((name) => ({ kind: "artifact" as const, name, label: logs.includes(name) ? `./${name}` : name })),
  ...logs.map((name) => ({ kind: "log" as const, name, label: name })),
];
