import { explain, JidokaError } from "../../core/errors.js";
import { EXIT_BAD_INPUT } from "../../core/result.js";
import { type Diagnosis, doctor as examine } from "../../factory/doctor.js";
import { mark } from "../live.js";
import type { Session } from "../session.js";
import { indent, inert, oneLine } from "../terminal.js";

const AS_PHASE = { ok: "succeeded", warning: "interrupted", failed: "failed" } as const;
const NAME_WIDTH = 18;

export async function doctor(session: Session): Promise<number> {
  const { out, err, json, cwd, signal } = session;
  const checks: Diagnosis[] = [];
  const report = (found: Diagnosis) => {
    checks.push(found);
    const detail = indent(inert(found.detail), " ".repeat(NAME_WIDTH + 3)).trimStart();
    if (!json) out.line(`${mark(out, AS_PHASE[found.status])} ${found.name.padEnd(NAME_WIDTH)} ${detail}`);
  };
  // The rest can be looked at without the database.
  const withoutIt = (error: unknown) => {
    if (!(error instanceof JidokaError && /database|newer_ledger/.test(error.code) && session.keepToThisMachine()))
      throw error;
    report({ name: "database", status: "failed", detail: explain(error) });
    return session.factory();
  };
  // Setup and the checks can take minutes.
  await examine(await session.factory().catch(withoutIt), cwd, signal, report, (text) =>
    err.line(err.paint("dim", `  ${oneLine(text)}`)),
  );
  const ok = checks.every(({ status }) => status !== "failed");
  session.print({ ok, checks }, () => [
    "",
    ok ? 'Ready. Start with: jidoka run "…"' : "Mend what is marked ✗, then run jidoka doctor again.",
  ]);
  return ok ? 0 : EXIT_BAD_INPUT;
}
