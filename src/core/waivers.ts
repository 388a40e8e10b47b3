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
  /** It was given for a failure of the base, and does not cover a change that brings that failure back. */
  inherited?: true;
}

export interface Sifted {
  open: Finding[];
  /** The waivers that applied. */
  waived: Waiver[];
}

export function applyWaivers(findings: readonly Finding[], waivers: readonly Waiver[]): Sifted {
  const byFinding = (some: readonly Waiver[]) => new Map(some.map((waiver) => [waiver.finding, waiver]));
  const [all, outright] = [byFinding(waivers), byFinding(waivers.filter(({ inherited }) => !inherited))];
  const waiverOf = ({ id, introduced }: Finding) => (introduced ? outright : all).get(id);
  return {
    open: findings.filter((each) => !waiverOf(each)),
    waived: [...new Set(findings.flatMap((each) => waiverOf(each) ?? []))],
  };
}
