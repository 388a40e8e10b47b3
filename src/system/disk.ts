import { statfsSync } from "node:fs";

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** A program that failed for want of space has said nothing about the work. It may have cleaned up since. */
export function refuseIfDiskFull(folder: string, output: string): void {
  const least = /No space left on device|ENOSPC/i.test(output) ? 256 << 20 : 64 << 10;
  if (freeBytes(folder) < least) throw Object.assign(new Error(`The disk of ${folder} is full.`), { code: "ENOSPC" });
}
