import { sql } from "kysely";
import { JidokaError, messageOf } from "../core/errors.js";
import type { Ledger } from "./tables.js";

/** The few places where SQL dialects differ. */
export interface ColumnTypes {
  serial: string;
  float: string;
  /** Several machines share it. */
  shared?: boolean;
}

const SHARED = `;
    create index runs_without_ticket on runs (seq)
      where ticket is null and (status in ('queued', 'interrupted') or wake_at is not null);
    create table members (
      id text primary key, home text not null, name text not null, version text not null, offers text,
      capacity integer not null, draining integer not null, warm text not null, joined_at bigint not null,
      lease bigint not null, expires_at bigint not null);
    create table origins (key text primary key, repository text not null unique, url text, shallow text not null);
    create table packs (
      repository text not null, object text not null, needs text not null, objects integer,
      primary key (repository, object));
    create table pack_parts (
      repository text not null, object text not null, position integer not null, bytes bytea not null,
      primary key (repository, object, position));
    create table refs (
      repository text not null, name text not null, object text not null, run text not null,
      primary key (repository, name));
    create index refs_by_run on refs (run);
    create table signers (key text primary key, machine text not null, added_at bigint not null);
    create table files (
      run text not null, path text collate "C" not null, position integer not null, size integer not null,
      digest text not null, bytes bytea not null, primary key (run, path, position))`;

/** Never edit a released migration: add one. */
const MIGRATIONS: ((types: ColumnTypes) => string)[] = [
  ({ serial, float }) => `
    create table repositories (id text primary key, path text not null, created_at bigint not null);
    create table works (
      id text primary key, repository text not null, title text not null, task text not null, source text not null,
      intake_key text unique, created_at bigint not null);
    create table runs (
      seq ${serial}, id text not null unique, work text not null, repository text not null, checkout text not null,
      title text not null, task text not null,
      workflow text not null, definition text not null, options text not null, sandbox text not null,
      status text not null, reason text not null, base text not null, head text, branch text, findings text not null,
      missing text,
      wait text, shown text, error text, wake_at bigint, owner text, epoch integer not null, cancelled_by text,
      stopped_by text, served integer not null default 0,
      created_at bigint not null, updated_at bigint not null);
    create index runs_by_work on runs (work, seq);
    create index runs_by_repository on runs (repository, seq);
    create index runs_by_status on runs (status, wake_at);
    create index runs_listed_by_status on runs (status, seq);
    create index runs_by_change on runs (updated_at);
    create table phases (
      run text not null, key text not null, position integer not null, name text not null, lane text not null,
      role text, input_hash text not null, status text not null, summary text not null, commit_in text not null,
      state text not null, outcome text, started_at bigint not null, ended_at bigint, primary key (run, key));
    create table events (
      id ${serial}, run text not null, phase text, type text not null, body text not null, time bigint not null);
    create index events_by_run on events (run, id);
    create index events_in_activity on events (id) where type in ('status', 'decision');
    create table calls (
      id text primary key, run text not null, work text not null, repository text not null, phase text not null,
      role text not null, provider text not null, model text, ending text, tokens bigint, usd ${float},
      estimated integer not null, context_tokens bigint, context_window bigint, started_at bigint not null,
      ended_at bigint, account text not null, billed integer not null, epoch integer not null,
      reserved_usd ${float} not null, reserved_tokens bigint not null);
    create index calls_by_run on calls (run);
    create index calls_by_work on calls (work);
    create index costs_by_repository on calls (repository, usd, tokens, estimated);
    create index calls_by_time on calls (started_at);
    create table pauses (
      account text not null, cause text not null, provider text not null, message text not null,
      ends_at bigint not null, primary key (account, cause));
    create table quota_windows (
      account text not null, name text not null, provider text not null, used ${float} not null, resets_at bigint,
      seen_at bigint not null, primary key (account, name));
    create table decisions (
      id ${serial}, kind text not null, repository text not null, work text, run text, subject text not null,
      actor text not null, reason text not null, detail text not null, time bigint not null);
    create index decisions_by_work on decisions (repository, work, kind);
    create table threads (
      repository text not null, number integer not null, run text, status text, subject text, shown_at bigint,
      seen text, primary key (repository, number));
    create index threads_by_run on threads (run);
    create table inbox (id text primary key, event text not null, forge text not null, received_at bigint not null);
    create table deployments (
      id text primary key, repository text not null, environment text not null, holds text unique, run text not null,
      revision text not null, previous text, settings text not null, status text not null, evidence text not null,
      started_at bigint not null);
    create table projects (id text primary key, name text not null);
    create table project_repositories (
      project text not null, repository text not null, primary key (project, repository));
    create table people (name text primary key, role text not null, password text, created_at bigint not null);
    create table credentials (
      id text primary key, hash text not null unique, kind text not null, person text not null, role text not null,
      label text not null, created_at bigint not null, expires_at bigint);
    create table sign_in_attempts (name text not null, address text not null, time bigint not null);
    create table landings (
      seq ${serial}, repository text not null, target text not null, run text not null, revision text not null,
      state text not null, reason text not null, trial text, landed_as text, actor text not null,
      queued_at bigint not null, updated_at bigint not null, unique (repository, target, run));
    create table documents (hash text primary key, content text not null);
    create table facts (key text primary key, value text not null, updated_at bigint not null)`,
  ({ shared }) => `
    alter table runs add column needs text;
    alter table runs add column ticket text;
    alter table runs add column home text;
    create index runs_by_branch on runs (status, checkout, branch) where branch is not null;
    create index runs_counted on runs (repository, status, workflow, work);
    create index runs_in_line on runs (status, served, repository, seq) where status = 'queued'
    ${shared ? SHARED : ""}`,
];

async function versionOf(ledger: Ledger): Promise<number> {
  const row = await ledger.selectFrom("schema_version").select("version").executeTakeFirst();
  const version = row?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new JidokaError("newer_ledger", {
    message: `The ledger has format ${version}, and this jidoka reads up to format ${MIGRATIONS.length}.`,
    kept: "Nothing was changed.",
    next: "Upgrade jidoka.",
  });
}

export async function migrate(ledger: Ledger, types: ColumnTypes): Promise<void> {
  const current = await versionOf(ledger).catch((error: unknown) => {
    if (/no such table|does not exist/.test(messageOf(error))) return 0;
    throw error;
  });
  if (current === MIGRATIONS.length) return;
  await ledger.transaction().execute(async (transaction) => {
    if (types.shared) await sql`create schema if not exists jidoka`.execute(transaction);
    await sql`create table if not exists schema_version (version integer not null)`.execute(transaction);
    // Read again: another process may have migrated while this one waited for the lock.
    for (const migration of MIGRATIONS.slice(await versionOf(transaction))) {
      for (const statement of migration(types).split(";")) await sql.raw(statement).execute(transaction);
    }
    await transaction.deleteFrom("schema_version").execute();
    await transaction.insertInto("schema_version").values({ version: MIGRATIONS.length }).execute();
  });
}
