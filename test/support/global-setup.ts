import { startPostgres } from "./postgres.js";

export default async function setup() {
  if (process.env.JIDOKA_TEST_POSTGRES) return undefined;
  const postgres = await startPostgres({ max_connections: 300 });
  process.env.JIDOKA_TEST_POSTGRES = postgres.socket;
  return () => postgres[Symbol.asyncDispose]();
}
