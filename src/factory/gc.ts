import { execFile } from "node:child_process";
import { lstatSync } from "node:fs";
import { loadUserFile } from "../config/load.js";
import { messageOf } from "../core/errors.js";
import { planSweep } from "./background.js";
import type { Factory } from "./factory.js";
import { type Item, itemsOf, KINDS } from "./garbage.js";

const HOUR = 3_600_000;
const DEFAULTS = { cap: 20 * 2 ** 30, keep: 14 * 24 * HOUR };
const KEPT_WARM = 4;
/** As deep as the folders of an item lie: repositories/ID/slots/N/tree. */
const DEEPEST = "5";

/**
 * Reads the home once, and then gives the bytes on disk of any of its files and upper folders. `du` fails when a file
 * goes while it counts, and its figures for the rest still hold.
 */
async function measure(home: string): Promise<(path: string) => number> {
  const listing = await new Promise<string>((resolve, reject) =>
    execFile("du", ["-k", "-d", DEEPEST, home], { maxBuffer: Infinity }, (error, stdout) =>
      typeof error?.code === "string" ? reject(error) : resolve(stdout),
    ),
  );
  const folders = new Map<string, number>();
  for (const [, size, path = ""] of listing.matchAll(/^(\d+)\t(.*)$/gm)) folders.set(path, Number(size) * 1024);
  return (path) => folders.get(path) ?? 512 * (lstatSync(path, { throwIfNoEntry: false })?.blocks ?? 0);
}

type Sized = Pick<Item, "kind" | "path" | "usedAt" | "needed"> & { bytes: number };

interface Rules {
  cap: number;
  keep: number;
  /** Nobody asked, so a few workspaces that were in use within the hour stay warm. */
  auto: boolean;
}

/** What goes: all that has expired and then, while the home is over its cap, the cheapest and oldest of the rest. */
function select<T extends Sized>(items: T[], used: number, { cap, keep, auto }: Rules, now: number): T[] {
  const recent = items.filter(({ kind, usedAt, needed }) => kind === "workspace" && !needed && now - usedAt < HOUR);
  const warm = new Set(recent.sort((a, b) => b.usedAt - a.usedAt).slice(0, auto ? KEPT_WARM : 0));
  const expired = (item: T) =>
    item.kind === "workspace" ? !warm.has(item) : item.kind === "lock" || now - item.usedAt > keep;
  const order = (a: T, b: T) =>
    Number(expired(b)) - Number(expired(a)) || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || a.usedAt - b.usedAt;
  // A person may be reading a fresh demo, and a run that has just begun may be copying from a fresh cache.
  const fresh = ({ kind, usedAt }: T) => (kind === "demo" || kind === "dependencies") && now - usedAt < HOUR;
  let left = used;
  return items
    .filter((item) => !item.needed && !fresh(item))
    .sort(order)
    .filter((item) => (expired(item) || left > cap) && ((left -= item.bytes), true));
}

type Listed = Pick<Sized, "kind" | "path" | "bytes">;

export interface Sweep {
  dryRun: boolean;
  /** Bytes, before the sweep. */
  used: number;
  cap: number;
  freed: number;
  removed: Listed[];
  /** What no cap and no age can remove. */
  kept: (Listed & { why: string })[];
  /** The old logs and conversations that left a shared database. */
  stored?: { runs: number; bytes: number };
}

export const diskSettings = ({ env }: Factory) => ({ ...DEFAULTS, ...loadUserFile(env).value.disk });

/** Reclaims disk. It never removes the only copy of any work, nor what a live or resumable run needs. */
export async function collectGarbage(factory: Factory, { dryRun = false, auto = false }): Promise<Sweep> {
  const began = Date.now();
  const rules = { ...diskSettings(factory), auto };
  const sizeOf = await measure(factory.stateFolder);
  const used = sizeOf(factory.stateFolder);
  const found = await itemsOf(factory, used > rules.cap ? Infinity : Date.now() - rules.keep);
  const items = found.map((item) => ({
    ...item,
    bytes: (item.parts ?? [item.path]).reduce((sum, path) => sum + sizeOf(path), 0),
  }));

  const listed = ({ kind, path, bytes }: Sized) => ({ kind, path, bytes });
  const kept = items.flatMap((item) => (item.needed ? { ...listed(item), why: item.needed } : []));
  const removed: Listed[] = [];
  for (const item of select(items, used, rules, Date.now())) {
    const gone = dryRun || (await item.remove().catch(messageOf));
    if (gone === true) removed.push(listed(item));
    else kept.push({ ...listed(item), why: gone || "it has just come into use" });
  }
  const stored = factory.fleet && (await (await import("./fleet/garbage.js")).sweepStored(factory, dryRun));
  if (!dryRun) planSweep(factory, Date.now() - began);
  return {
    dryRun,
    used,
    cap: rules.cap,
    freed: removed.reduce((sum, { bytes }) => sum + bytes, 0),
    removed,
    kept,
    stored,
  };
}
