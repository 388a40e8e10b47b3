import { expect, test } from "vitest";
import { remoteOf } from "../../src/fleet/origins.js";
import { testFactory } from "../support/factory.js";
import { PASSWORD, psql, testDatabase } from "../support/postgres.js";

test("a database that cannot be used is named with the cause, and never with its password", async () => {
  await using factory = testFactory();
  const [good, newer] = [testDatabase(), testDatabase()];
  const status = (url) => factory.start(["status", "--json"], { env: { JIDOKA_DATABASE_URL: url } }).done;
  expect((await Promise.all([status(newer), status(newer)])).map(({ code }) => code)).toEqual([0, 0]);
  psql(newer, "update schema_version set version = 99");
  const cases = [
    [`postgres://jidoka:${PASSWORD}@127.0.0.1:1/none`, "database_unavailable", "127.0.0.1:1/none"],
    [good.replace(PASSWORD, `${PASSWORD}-wrong`), "database_refused", "password authentication failed"],
    [good.replace(`:${PASSWORD}`, ""), "database_refused", "asks for a password"],
    [good.replace("/test_", "/missing_"), "database_refused", "Create that database"],
    [`postgres://jidoka:12/${PASSWORD}@db/x`, "bad_database_url", "percent-encoded"],
    [`mysql://jidoka:${PASSWORD}@db/x`, "bad_database_url", "not a Postgres URL"],
    [newer, "newer_ledger", "Upgrade jidoka"],
  ];
  for (const [url, code, words] of cases) {
    const ended = await status(url);
    expect([ended.code, ended.json.error]).toEqual([2, { code, message: expect.stringContaining(words) }]);
    expect(ended.stdout + ended.stderr).not.toContain(PASSWORD);
  }
});

test("a runner without a database says what it needs", async () => {
  await using factory = testFactory({ engine: "embedded" });
  expect(await factory.jidoka("runner")).toMatchObject({ code: 2, error: { code: "no_database" } });
});

test("every spelling of a remote is one repository, and none takes its credentials to the database", () => {
  const spellings = [
    "git@git.example.com:Acme/shop.git",
    "ssh://git@git.example.com:22/acme/shop",
    "https://user:secret-token@git.example.com/acme/shop.git/",
    "https://secret-token@git.example.com/acme/shop?token=secret-token",
  ].map(remoteOf);
  expect(new Set(spellings.map(({ name }) => name))).toEqual(new Set(["git.example.com/acme/shop"]));
  expect(JSON.stringify(spellings)).not.toContain("secret");
  expect(["/srv/shop.git", "../shop", "file:///srv/shop", undefined].map(remoteOf).filter(Boolean)).toEqual([]);
});

test("a phase whose end meets a lost connection is stored with the next write, and not done again", async () => {
  await using factory = testFactory({ engine: "postgres" });
  await factory.jidoka("status");
  const url = factory.env.JIDOKA_DATABASE_URL;
  psql(
    url,
    `create sequence ends;
    create function cut() returns trigger language plpgsql as $$ begin
      if nextval('ends') = 1 then perform pg_terminate_backend(pg_backend_pid()); end if; return new; end $$;
    create trigger cut before update on phases for each row when (new.name = 'build' and new.outcome is not null) execute function cut()`,
  );
  const { run, status, commit } = await factory.run();
  expect([status, factory.git("show", `${commit}:value.txt`)]).toEqual(["interrupted", "fixed"]);
  expect((await factory.jidoka("resume", run)).status).toBe("accepted");
  expect(psql(url, "select count(*) from events where type = 'phase-started' and phase = 'attempt 1/build'")).toBe("1");
});
