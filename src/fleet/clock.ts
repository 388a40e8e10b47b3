import type { Lease } from "../engine/lease.js";

/**
 * Makes `Date.now` give the database's time, so that a wait, a pause or a budget's day that one machine writes means
 * the same to every other, and to DBOS. It changes the whole process, so only jidoka's own commands do it.
 */
export function keepDatabaseTime(lease: Lease): void {
  const machineNow = Date.now;
  Date.now = () => machineNow() + lease.skew;
}
