// The layout of a bucket.
import { randomUUID } from "node:crypto";

export const IDENTITY = "store.json";
export const LATEST_HINT = "latest";
export const IMPORTED = "imported.json";
export const GENERATIONS = "generations/";
/** Files that generations name. */
export const DATA = "data/";
/** Files that pass between activities. */
export const STAGING = "staging/";

export function generationKey(generation: number): string {
  return `${GENERATIONS}${String(generation).padStart(12, "0")}.json`;
}

export function generationOf(key: string): number | null {
  const digits = /^generations\/(\d{12})\.json$/.exec(key)?.[1];
  return digits === undefined ? null : Number(digits);
}

/** A name is never used twice, so a cached file can never be out of date. */
export function newKey(folder: string, extension: string): string {
  return `${folder}${randomUUID()}.${extension}`;
}
