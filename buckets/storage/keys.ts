// The layout of a bucket.
import { randomUUID } from "node:crypto";

/** Holds the store's name. */
export const IDENTITY = "store.json";
/** Holds the number of the newest manifest. It may lag behind or be lost. */
export const LATEST_HINT = "latest";
/** Lists the files of the last import. */
export const IMPORTED = "imported.json";
/** The folder of the manifests. */
export const GENERATIONS = "generations/";
/** The folder of the files that manifests refer to. */
export const DATA = "data/";
/** The folder of the files that pass between activities. */
export const STAGING = "staging/";

export function generationKey(generation: number): string {
  return `${GENERATIONS}${String(generation).padStart(12, "0")}.json`;
}

/** Returns the number in a manifest's key, or null for any other key. */
export function generationOf(key: string): number | null {
  const digits = /^generations\/(\d{12})\.json$/.exec(key)?.[1];
  return digits === undefined ? null : Number(digits);
}

/** Returns a key that has never been used, so that a cached file can never be out of date. */
export function newKey(folder: string, extension: string): string {
  return `${folder}${randomUUID()}.${extension}`;
}
