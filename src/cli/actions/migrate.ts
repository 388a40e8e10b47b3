import { plural } from "../../core/text.js";
import { migrateHome } from "../../factory/migration/migrate.js";
import type { Session } from "../session.js";
import { oneLine } from "../terminal.js";

const SHOWN = 20;

const listed = (title: string, names: string[]) =>
  names.length === 0
    ? []
    : [
        title,
        ...names.slice(0, SHOWN).map((name) => `  ${oneLine(name)}`),
        ...(names.length > SHOWN ? [`  and ${names.length - SHOWN} more`] : []),
      ];

export async function migrate(session: Session): Promise<undefined> {
  const migration = await migrateHome(session.env, session.signal, (text) => session.err.line(text));
  const { already, home, database, rows, files, gone, incomplete, apart } = migration;
  session.print(migration, () => [
    `${already ? "Already copied" : "Copied"} ${plural(rows.runs ?? 0, "run")} and ${plural(files.count, "file")} from ${oneLine(home)} to ${database}.`,
    ...listed("These checkouts are gone, so their runs have no diff or receipt:", gone),
    ...listed("These runs have lost a commit from their checkout:", incomplete),
    ...listed("These folders are too large, and stayed behind:", files.left),
    ...listed("These checkouts share a remote with another, and stay repositories of their own:", apart),
    "The home is unchanged. Keep JIDOKA_DATABASE_URL set from now on, and start: jidoka runner",
  ]);
}
