import { statfsSync } from "node:fs";

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Git and the shell do not always give the cause. */
const FAILED_WRITE = /No space left on device|ENOSPC|(unable to|couldn't|could not|failed to) write|I\/O error/i;

export const speaksOfFailedWrite = (output: string): boolean => FAILED_WRITE.test(output);

/** A program that failed for want of space has said nothing about the work. It may have cleaned up since. */
export function refuseIfDiskFull(folder: string, output: string): void {
  const least = speaksOfFailedWrite(output) ? 256 << 20 : 64 << 10;
  if (freeBytes(folder) < least) throw Object.assign(new Error(`The disk of ${folder} is full.`), { code: "ENOSPC" });
}
