import { join } from "node:path";
import { digest } from "../core/hash.js";
import { remoteUrl } from "../forge/address.js";
import type { Ledger } from "../ledger/tables.js";
import { readText } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";

/** A remote that another machine can reach, with no credentials in it, and the name that all its spellings share. */
export function remoteOf(typed: string | undefined): { url: string; name: string } | undefined {
  const parsed = remoteUrl(typed ?? "");
  if (!typed || !parsed || !/^(https?|ssh|git):$/.test(parsed.protocol)) return undefined;
  const overSsh = parsed.protocol === "ssh:";
  const path = parsed.pathname.replace(/^\/+|(\.git)?\/*$/g, "");
  Object.assign(parsed, { password: "", search: "" }, overSsh ? {} : { username: "" });
  const name = `${overSsh ? parsed.hostname : parsed.host}/${path}`.toLowerCase();
  return { url: typed.includes("://") ? parsed.href : typed, name };
}

/** The key of a migrated checkout, until a home that has it turns up. */
export const unclaimedKey = (commonDir: string): string => `unclaimed ${commonDir}`;

/** Gives a migrated repository to the home with a checkout at its path, if that has the base of its latest run. */
async function claim(ledger: Ledger, id: string, key: string, repository: Repository): Promise<boolean> {
  const runs = ledger.selectFrom("runs").select("base").where("repository", "=", id);
  const latest = await runs.orderBy("seq", "desc").limit(1).executeTakeFirst();
  if (latest && !(await repository.find(latest.base))) return false;
  await ledger.updateTable("origins").set({ key }).where("key", "=", unclaimedKey(repository.commonDir)).execute();
  return true;
}

/**
 * The id under which the shared ledger knows a checkout. Checkouts of one remote are one repository, with one cap,
 * one merge queue and one set of waivers. `home` tells apart those that have no remote.
 */
export async function identify(ledger: Ledger, home: string, repository: Repository): Promise<string> {
  const remote = remoteOf(repository.settings.get("remote.origin.url"));
  const [own, unclaimed] = [`${home} ${repository.commonDir}`, unclaimedKey(repository.commonDir)];
  const rows = await ledger
    .selectFrom("origins")
    .selectAll()
    .where("key", "in", [own, unclaimed, remote?.name ?? own])
    .execute();
  const under = (key: string) => rows.find((row) => row.key === key);
  const migrated = !under(own) && under(unclaimed);
  if (migrated && (await claim(ledger, migrated.repository, own, repository)))
    return identify(ledger, home, repository);
  // A second migrated checkout of a remote keeps the id that it had.
  const key = remote && !under(own)?.url ? remote.name : own;
  const origin = ledger.selectFrom("origins").select("repository").where("key", "=", key);
  const known = under(key);
  const cut = remote ? "" : (readText(join(repository.commonDir, "shallow")) ?? "");
  const shallow = [...new Set(`${known?.shallow ?? ""}\n${cut}`.split("\n").filter(Boolean))].join("\n");
  if (known?.shallow === shallow) return known.repository;
  const row = { key, repository: digest(key, 12), url: remote?.url ?? null, shallow };
  await ledger
    .insertInto("origins")
    .values(row)
    .onConflict((conflict) => (known ? conflict.column("key").doUpdateSet({ shallow }) : conflict.doNothing()))
    .execute();
  return (await origin.executeTakeFirstOrThrow()).repository;
}

export const originOf = (ledger: Ledger, repository: string) =>
  ledger.selectFrom("origins").selectAll().where("repository", "=", repository).executeTakeFirst();

/** As `identify`, but it records nothing. Undefined if the shared ledger has never heard of the repository. */
export async function knownId(ledger: Ledger, home: string, { settings, commonDir }: Repository) {
  const keys = [
    `${home} ${commonDir}`,
    unclaimedKey(commonDir),
    remoteOf(settings.get("remote.origin.url"))?.name ?? "",
  ];
  return (await ledger.selectFrom("origins").select("repository").where("key", "in", keys).executeTakeFirst())
    ?.repository;
}

/** The id of a repository that may have no checkout anywhere. */
export async function registerRemote(ledger: Ledger, { url, name }: { url: string; name: string }): Promise<string> {
  await ledger
    .insertInto("origins")
    .values({ key: name, repository: digest(name, 12), url, shallow: "" })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return (await ledger.selectFrom("origins").select("repository").where("key", "=", name).executeTakeFirstOrThrow())
    .repository;
}
