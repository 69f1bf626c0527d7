// An inventory lists what a part's last full copy held. With it the next copy can skip unchanged records, and notice
// the ones that are missing.
import { crc32 } from "node:zlib";
import type { FileRef, PartState } from "../../buckets/generations/manifest.js";
import { DATA } from "../../buckets/storage/keys.js";
import type { Store } from "../../buckets/store.js";
import { counted } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { BadDownload } from "../../sources/errors.js";

/** For each id, an entry as `inventoryEntry` writes it, or null if the record was quarantined. */
export type Inventory = Map<string, string | null>;

const MAX_MISSING_SHARE = 0.1;

/** Tells a record's bytes from others without parsing them. */
export const fingerprintBytes = (bytes: Buffer): string => `${crc32(bytes)}:${bytes.length}`;

const entryPrefix = (fingerprint: string, hash: string): string => `${fingerprint}:${hash.slice(0, 12)}@`;

/** Notes which bytes gave which stored record, and when the upstream last modified it. */
export function inventoryEntry(fingerprint: string, hash: string, modifiedAt: string | null): string {
  return entryPrefix(fingerprint, hash) + (modifiedAt === null ? "" : Date.parse(modifiedAt).toString(36));
}

/** Whether an entry says that these bytes gave the record with this hash, so that they need no parsing. */
export function isEntryFor(entry: string, fingerprint: string, hash: string): boolean {
  return entry.startsWith(entryPrefix(fingerprint, hash));
}

/** Returns the modification time in an entry, so that a copy's age is known without parsing its records. */
export function modifiedTimeIn(entry: string): string | null {
  const time = entry.slice(entry.lastIndexOf("@") + 1);
  return time === "" ? null : iso(Number.parseInt(time, 36));
}

export async function loadInventory(store: Store, state: PartState | undefined): Promise<Inventory> {
  return new Map(state?.inventory ? await store.fetchJson<[string, string | null][]>(state.inventory) : []);
}

export function saveInventory(store: Store, inventory: Inventory): Promise<FileRef> {
  return store.keepJson([...inventory], `${DATA}inventories/`);
}

/** Throws if a download lacks too much of what is stored, because a short download must not replace a full one. */
export function refuseShrinkage(name: string, missing: number, stored: number): void {
  if (missing <= stored * MAX_MISSING_SHARE) return;
  throw new BadDownload(
    `${name} has shrunk: it lacks ${missing.toLocaleString("en-US")} of ${counted(stored, "stored record")}. ` +
      "If the upstream really dropped them, ingest with --allow-shrink",
  );
}
