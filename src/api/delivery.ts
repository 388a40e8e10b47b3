import { type Report, reportOf } from "../core/report.js";
import type { DeliveryRound } from "../delivery/update.js";
import type { Execution } from "../phases/execution.js";

/**
 * The steps from an accepted change to a healthy deployment. Each looks at what has already happened before it acts,
 * and each wait parks the run. In a rehearsal they do nothing.
 */
export interface DeliverySteps {
  /** Finds the forge, the login and the target branch. Call it first, so that a fault in them costs no agent call. */
  connect(): Promise<void>;
  /**
   * Repeats a round each time that a step in it sends the change back: for red CI, a person's remarks, a person's
   * push or a moved target. New commits are merged in first. If the feedback has `passed`, there is nothing to repair.
   */
  rounds(round: DeliveryRound): Promise<Report>;
  /** Has the gates accept the files, then pushes the commit with its receipt. */
  push(): Promise<{ branch: string; commit: string }>;
  /** Opens the pull request, or renews the receipt in it. */
  openPull(options?: { draft?: boolean }): Promise<{ number: number; url: string }>;
  /** Waits for green CI on the pushed commit. */
  awaitCi(): Promise<void>;
  /** Waits for a person's yes to the pushed commit, unless the base's `autoMerge` policy covers it. */
  approveMerge(): Promise<void>;
  /** Merges, after whichever of the steps above the commit still lacks. Gives the commit on the target. */
  merge(): Promise<string>;
  /** Deploys what was merged, or else the base, and checks its health. A bad one is rolled back. */
  deploy(): Promise<Report>;
}

const nothing = async () => {};

const REHEARSED: DeliverySteps = {
  connect: nothing,
  awaitCi: nothing,
  approveMerge: nothing,
  rounds: (round) => round(undefined),
  push: async () => ({ branch: "rehearsal", commit: "" }),
  openPull: async () => ({ number: 0, url: "(a rehearsal opens none)" }),
  merge: async () => "",
  deploy: async () => reportOf([], "A rehearsal deploys nothing."),
};

export function deliverySteps(execution: Execution): DeliverySteps {
  if (execution.parts.options.rehearse) return REHEARSED;
  return {
    connect: async () => (await import("../delivery/connect.js")).runConnect(execution),
    rounds: async (round) => (await import("../delivery/update.js")).runRounds(execution, round),
    push: async () => (await import("../delivery/push.js")).runPush(execution),
    openPull: async ({ draft = false } = {}) => (await import("../delivery/pull.js")).runOpenPull(execution, draft),
    awaitCi: async () => (await import("../delivery/ci.js")).runCi(execution),
    approveMerge: async () => (await import("../delivery/merge.js")).runMergeApproval(execution),
    merge: async () => (await import("../delivery/merge.js")).runMerge(execution),
    deploy: async () => (await import("../delivery/deploy/deploy.js")).runDeploy(execution),
  };
}
