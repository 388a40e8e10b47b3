/** The clock that stamps files. On a shared ledger `Date.now` is the database's, and may differ by hours. */
export const machineTime = (): number => new Date().getTime();
