/** A refused connection as the log shows it, with the line of config that would allow it. */
export function describeRefusal(target: string, reason: string, key: string | undefined): string {
  const entry = target.replace(/^(127\.0\.0\.1|\[::1\]):/, "localhost:").replace(/(?<!^localhost):443$/, "");
  const word = entry.startsWith("[") ? JSON.stringify(entry) : entry;
  const allowable = key && !reason.endsWith("which nothing may reach");
  return `Refused a connection to ${target}: ${reason}.${allowable ? ` To allow it, set ${key}: [${word}]` : ""}`;
}
