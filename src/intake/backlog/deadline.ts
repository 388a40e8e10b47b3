import { JidokaError } from "../../core/errors.js";

/** The next time that the local clock shows `07:00` or `7am`, or a full ISO date and time. */
export function deadlineOf(typed: string, now: number): number {
  const [, hour, minute, half] = /^(\d{1,2})(?::([0-5]\d))? ?(am|pm)?$/i.exec(typed.trim()) ?? [];
  if ((minute || half) && Number(hour) < (half ? 13 : 24)) {
    const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
    const at = (days: number) => {
      const today = new Date(now);
      return new Date(
        today.getFullYear(),
        today.getMonth(),
        today.getDate() + days,
        hours,
        Number(minute ?? 0),
      ).getTime();
    };
    return at(0) > now ? at(0) : at(1);
  }
  const exact = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(typed) ? Date.parse(typed) : Number.NaN;
  if (!Number.isNaN(exact)) return exact;
  const next = "Give a time of day such as 07:00, or a date and time such as 2030-01-31T07:00.";
  throw new JidokaError("bad_usage", { message: `--until cannot read "${typed}".`, next });
}
