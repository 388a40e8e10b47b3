type Json = string;

/** Tables that only a ledger on Postgres has. */
export interface SharedTables {
  /** Each process that has the ledger open. Its runs are its own until its lease runs out, by the database's clock. */
  members: {
    id: string;
    /** The id of its home, and the name that people know it by. */
    home: string;
    name: string;
    version: string;
    /** What a runner can do, as a list of words. Null for any other process. */
    offers: Json | null;
    capacity: number;
    draining: number;
    /** The repositories that it has a clone of. */
    warm: Json;
    joined_at: number;
    lease: number;
    expires_at: number;
  };
  /** Which repository a checkout is, on whatever machine: by its remote, or else by its home and path. */
  origins: { key: string; repository: string; url: string | null; shallow: string };
  /** Git objects: all that `object` reaches, bar what the commits in `needs` do. With no count, the remote has them. */
  packs: { repository: string; object: string; needs: Json; objects: number | null };
  pack_parts: { repository: string; object: string; position: number; bytes: Uint8Array };
  /** Jidoka's refs and branches, as the run that made each last set it. */
  refs: { repository: string; name: string; object: string; run: string };
  /** The public key of each home that has signed a receipt or a waiver. */
  signers: { key: string; machine: string; added_at: number };
  /** The files in a run's folder, in parts. `size` and `digest` are those of the file up to the part's end. */
  files: { run: string; path: string; position: number; size: number; digest: string; bytes: Uint8Array };
}
