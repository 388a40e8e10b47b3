import * as z from "zod";

const base = z.object({
  status: z.enum(["success", "fail", "nothing_to_do"]),
  summary: z.string(),
  artifacts: z.array(z.string()).optional(),
  notes: z.string().optional(),
});

const build = base.extend({
  changedFiles: z.array(z.string()),
  commitMessage: z.string().optional(),
  removedTests: z.array(z.object({ name: z.string(), reason: z.string() })).optional(),
  protectedEdits: z.array(z.object({ path: z.string(), reason: z.string() })).optional(),
});

const review = base.extend({
  verdict: z.enum(["pass", "fail"]),
  scores: z.record(z.string(), z.number().min(1).max(5).nullable()),
  findings: z.array(
    z.object({ blocking: z.boolean(), message: z.string(), path: z.string().optional(), line: z.number().optional() }),
  ),
});

const doubt = base.extend({ refuted: z.boolean() });

/** The shapes of agents' final answers. Make your own with `envelopes.base.extend({ … })`. */
export const envelopes = { base, plan: base, build, review, doubt };

export type Envelope = z.infer<typeof base>;
export type Build = z.infer<typeof build>;
export type Review = z.infer<typeof review>;
export type EnvelopeSchema<E extends Envelope = Envelope> = z.ZodType<E>;
