import { JidokaError } from "../core/errors.js";

export const badUsage = (message: string, next = "See: jidoka --help"): JidokaError =>
  new JidokaError("bad_usage", { message, next });

export function wholeNumber(flag: string, typed: string, least = 1, most = Number.MAX_SAFE_INTEGER): number {
  const value = /^\d+$/.test(typed) ? Number(typed) : Number.NaN;
  if (value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw badUsage(`${flag} takes a whole number ${range}, and not "${typed}".`);
}
