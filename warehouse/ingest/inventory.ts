// An inventory lists what a part's last full copy held. With it the next copy can skip unchanged records, and notice
// the ones that are missing.
import { crc32 } from "node:zlib";
import type { FileRef } from "../../buckets/generations/manifest.js";
import { DiskMap } from "../../buckets/pack/disk-map.js";
import { DATA } from "../../buckets/storage/keys.js";
import { counted } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { BadDownload } from "../../sources/errors.js";
import type { DatasetWriter } from "../datasets/writer.js";

/** For each id, an entry as the functions below write it, or null if the record was quarantined. */
export type Inventory = DiskMap<string | null>;

type Files = Pick<DatasetWriter, "store" | "scratch">;

const MAX_MISSING_SHARE = 0.1;
const HASH_DIGITS = 12;

/** Tells a record's bytes from others without parsing them. */
export const fingerprintBytes = (bytes: Buffer): string => `${crc32(bytes)}:${bytes.length}`;

const entryPrefix = (fingerprint: string, hash: string): string => `${fingerprint}:${hash.slice(0, HASH_DIGITS)}@`;

/** Notes which bytes gave which stored record, and when the upstream last modified it. */
export function inventoryEntry(fingerprint: string, hash: string, modifiedAt: string | null): string {
  return entryPrefix(fingerprint, hash) + (modifiedAt === null ? "" : Date.parse(modifiedAt).toString(36));
}

/** Whether an entry says that these bytes gave the record with this hash, so that they need no parsing. */
export function isEntryFor(entry: string, fingerprint: string, hash: string): boolean {
  return entry.startsWith(entryPrefix(fingerprint, hash));
}

/** Whether an entry is about the record with this hash. */
export function namesHash(entry: string, hash: string): boolean {
  return entry.includes(`:${hash.slice(0, HASH_DIGITS)}@`);
}

/** Whether an entry is that of a record which has left its part, and which is kept because another part has it. */
export const isDeparted = (entry: string): boolean => entry.startsWith("-");

export const departedEntry = (entry: string): string => (isDeparted(entry) ? entry : `-${entry}`);

/** The entry of a record that the upstream lists for the part, and that its full copy lacks. */
export const LISTED_ONLY = "listed";

/** Returns the modification time in an entry, so that a copy's age is known without parsing its records. */
export function modifiedTimeIn(entry: string): string | null {
  const time = entry.slice(entry.lastIndexOf("@") + 1);
  return time === "" ? null : iso(Number.parseInt(time, 36));
}

/** Opens a stored inventory, or an empty one. The caller closes it. */
export async function openInventory({ store, scratch }: Files, file?: FileRef | null): Promise<Inventory> {
  if (file?.key.endsWith(".pack")) return new DiskMap(scratch, [await store.fetchChecked(file)]);
  // Release 0.1.0 stored inventories as JSON.
  const entries = file ? await store.fetchJson<[string, string | null][]>(file) : [];
  const inventory: Inventory = new DiskMap(scratch);
  for (const [id, entry] of entries) inventory.set(id, entry);
  return inventory;
}

export function saveInventory({ store, scratch }: Files, inventory: Inventory): Promise<FileRef> {
  const path = scratch();
  inventory.writeTo(path);
  return store.keep(path, `${DATA}inventories/`, "pack");
}

/** Throws if a download lacks too much of what is stored, because a short download must not replace a full one. */
export function refuseShrinkage(name: string, missing: number, stored: number): void {
  if (missing <= stored * MAX_MISSING_SHARE) return;
  throw new BadDownload(
    `${name} has shrunk: it lacks ${missing.toLocaleString("en-US")} of ${counted(stored, "stored record")}. ` +
      "If the upstream really dropped them, ingest with --allow-shrink",
  );
}
