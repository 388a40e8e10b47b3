import type { EmbeddedFactory, FactoryOptions } from "./api/embedding.js";

export * as z from "zod";
export type { EmbeddedFactory, FactoryOptions, RunHandle, Submission } from "./api/embedding.js";
export { type AgentOptions, type Conclusion, defineWorkflow, type Run, type Workflow } from "./api/workflow.js";
export type { CodeTools } from "./core/code-tools.js";
export { type Build, type Envelope, envelopes, type Review } from "./core/envelopes.js";
export { JidokaError } from "./core/errors.js";
export type { RunEvent } from "./core/events.js";
export { type Finding, finding } from "./core/findings.js";
export { failureFingerprint, type Report } from "./core/report.js";
export type { Result } from "./core/result.js";
export { type Fault, type Gate, type GateInput, gates } from "./gates/claims.js";

/** Opens the factory inside this program. The engine is loaded only now. */
export const createFactory = async (options: FactoryOptions = {}): Promise<EmbeddedFactory> =>
  (await import("./factory/embed.js")).embed(options);
