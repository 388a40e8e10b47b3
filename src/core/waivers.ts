import type { Finding } from "./findings.js";

export const WAIVER_CLASSES = ["false-alarm", "intended", "known-failure", "accepted-risk"] as const;
export type WaiverClass = (typeof WAIVER_CLASSES)[number];

/** A person's attributed acceptance of one finding. */
export interface Waiver {
  finding: string;
  /** The finding's message when it was waived. */
  message: string;
  class: WaiverClass;
  reason: string;
  actor: string;
  time: string;
  scope: "work" | "project";
}

export interface Sifted {
  open: Finding[];
  /** The waivers that applied. */
  waived: Waiver[];
}

export function applyWaivers(findings: readonly Finding[], waivers: readonly Waiver[]): Sifted {
  const byFinding = new Map(waivers.map((waiver) => [waiver.finding, waiver]));
  return {
    open: findings.filter(({ id }) => !byFinding.has(id)),
    waived: [...new Set(findings.flatMap(({ id }) => byFinding.get(id) ?? []))],
  };
}
