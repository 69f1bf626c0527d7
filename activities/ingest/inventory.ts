import { DATA } from "../../buckets/keys.js";
import type { FileRef, PartState } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { counted } from "../../domain/text.js";
import { BadDownload } from "../../sources/errors.js";

const MAX_MISSING_SHARE = 0.1;

/** What a part's last full copy held: for each id, a mark of its bytes and its record, or null if it was quarantined. */
export type Inventory = Map<string, string | null>;

/**
 * Equal marks mean that the same bytes gave the record that is held now, so they need no parsing.
 * The record's own stamp comes along, so that a copy's age is known without that too.
 */
export function markOf(fingerprint: string, hash: string, stamp: string): string {
  return `${fingerprint}:${hash.slice(0, 12)}@${stamp}`;
}

export async function loadInventory(store: Store, state: PartState | undefined): Promise<Inventory> {
  return new Map(state?.inventory ? await store.fetchJson<[string, string | null][]>(state.inventory) : []);
}

export function saveInventory(store: Store, inventory: Inventory): Promise<FileRef> {
  return store.keepJson([...inventory], `${DATA}inventories/`);
}

/** A short download must not replace a full one. */
export function refuseShrinkage(name: string, missing: number, stored: number): void {
  if (missing <= stored * MAX_MISSING_SHARE) return;
  throw new BadDownload(
    `${name} has shrunk: it lacks ${missing.toLocaleString("en-US")} of ${counted(stored, "stored record")}. ` +
      "If the upstream really dropped them, ingest with --allow-shrink",
  );
}
