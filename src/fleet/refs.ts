import type { Ledger } from "../ledger/tables.js";
import type { Repository } from "../workspace/repository.js";

/** Objects by the name of their ref. */
export type Refs = Map<string, string>;

export const BRANCHES = "refs/heads/";

/** A pattern is a ref's name, or a folder of refs. */
export async function refsIn({ git }: Repository, patterns: string[]): Promise<Refs> {
  const lines = (await git.text(["for-each-ref", "--format=%(refname) %(objectname)", ...patterns])).split("\n");
  return new Map(lines.filter(Boolean).map((line) => line.split(" ") as [string, string]));
}

/** Those of these refs that are there. A listing would read every other ref in their folders. */
export async function refsNamed({ git }: Repository, names: string[]): Promise<Refs> {
  if (names.length === 0) return new Map();
  const input = names.map((name) => `${name} ${name}\n`).join("");
  const lines = (await git.text(["cat-file", "--batch-check=%(rest) %(objectname)"], { input })).split("\n");
  return new Map(lines.filter((line) => !line.endsWith(" missing")).map((line) => line.split(" ") as [string, string]));
}

export async function recordRefs(ledger: Ledger, run: { id: string; repository: string }, refs: Refs): Promise<void> {
  if (refs.size === 0) return;
  await ledger
    .insertInto("refs")
    .values([...refs].map(([name, object]) => ({ repository: run.repository, name, object, run: run.id })))
    .onConflict((conflict) =>
      conflict
        .columns(["repository", "name"])
        .doUpdateSet((row) => ({ object: row.ref("excluded.object"), run: run.id })),
    )
    .execute();
}

/** A run's refs, and those of the names, which an earlier run may have set. */
export async function recordedRefs(ledger: Ledger, run: { id: string; repository: string }, names: string[]) {
  const rows = await ledger
    .selectFrom("refs")
    .select(["name", "object"])
    .where("repository", "=", run.repository)
    .where((row) => row.or([row("run", "=", run.id), row("name", "in", names)]))
    .execute();
  return new Map(rows.map(({ name, object }) => [name, object]));
}

export async function setRefs({ git }: Repository, refs: Refs): Promise<void> {
  const input = [...refs].map(([name, object]) => `update ${name} ${object}\n`).join("");
  if (input) await git.text(["-c", "core.filesRefLockTimeout=5000", "update-ref", "--stdin"], { input });
}
