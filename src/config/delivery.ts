import * as z from "zod";
import { command, count, duration, list, name, text } from "./values.js";

export const github = () =>
  z
    .strictObject({
      workflow: text,
      label: text.pipe(z.string().regex(/^[^,]+$/, "expected one label, with no comma")),
      poll: duration,
      timeout: duration,
      rounds: count,
      ci: z.union([z.boolean(), list], "expected true, false or the names of checks"),
      autoMerge: z.strictObject({ paths: list, maxLines: count }),
    })
    .partial();

export const deploy = () =>
  z
    .strictObject({ environment: name, run: command, timeout: duration, grace: duration })
    .partial()
    .extend({ health: z.url({ protocol: /^https?$/ }) });

const MINUTE = 60_000;

export const githubSettings = (given: z.infer<ReturnType<typeof github>> = {}) => ({
  workflow: "ship",
  label: "jidoka",
  poll: MINUTE / 2,
  timeout: 120 * MINUTE,
  rounds: 3,
  ci: true as boolean | string[],
  ...given,
});

export const deploySettings = (given: z.infer<ReturnType<typeof deploy>>) => ({
  environment: "production",
  timeout: 20 * MINUTE,
  grace: 2 * MINUTE,
  ...given,
});

export type GitHubSettings = ReturnType<typeof githubSettings>;
export type DeploySettings = ReturnType<typeof deploySettings>;
