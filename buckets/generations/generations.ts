import { randomBytes } from "node:crypto";
import { Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import type { Bucket } from "../storage/bucket.js";
import { generationKey, generationOf, GENERATIONS, IDENTITY, LATEST_HINT } from "../storage/keys.js";
import { EMPTY_MANIFEST, type Manifest, parseManifest } from "./manifest.js";

/** Reads one generation's manifest. Returns null when the bucket does not have it. */
export async function readManifest(bucket: Bucket, generation: number): Promise<Manifest | null> {
  const key = generationKey(generation);
  const bytes = await bucket.read(key);
  return bytes && parseManifest(bytes, key);
}

/** Returns the numbers under which the bucket has manifests, in ascending order. */
export async function listGenerations(bucket: Bucket): Promise<number[]> {
  const manifests = await bucket.list(GENERATIONS);
  return manifests.map(({ key }) => generationOf(key)).filter(isPresent);
}

/** Reads the manifest that the hint points at or, when the hint is lost or useless, the last one that is listed. */
async function readRecentManifest(bucket: Bucket): Promise<Manifest | null> {
  const hintBytes = await bucket.read(LATEST_HINT);
  const hint = Number(hintBytes?.toString());
  const hinted = Number.isSafeInteger(hint) && hint > 0 ? await readManifest(bucket, hint) : null;
  if (hinted) return hinted;
  const generations = await listGenerations(bucket);
  return readManifest(bucket, generations.at(-1) ?? 0);
}

/**
 * Reads the newest generation's manifest, or returns `EMPTY_MANIFEST` when there is none. The hint may lag behind, so
 * the numbers after it are tried until one is missing.
 */
export async function readLatestManifest(bucket: Bucket): Promise<Manifest> {
  let current = await readRecentManifest(bucket);
  if (!current) return EMPTY_MANIFEST;
  for (;;) {
    const next: Manifest | null = await readManifest(bucket, current.generation + 1);
    if (!next) return current;
    current = next;
  }
}

/**
 * Publishes a manifest under the number `slot`. Returns false when another publisher took that number first. An import
 * can skip generation numbers, but still takes the slot after the newest generation, so each manifest is found at its
 * predecessor's number plus one.
 */
export async function commitManifest(bucket: Bucket, manifest: Manifest, slot = manifest.generation): Promise<boolean> {
  const created = await bucket.create(generationKey(slot), Buffer.from(JSON.stringify(manifest)));
  if (!created) return false;
  await bucket.write(LATEST_HINT, Buffer.from(String(slot)));
  return true;
}

/**
 * Reads the store's name in Temporal, and creates it on first use. The name lives in the bucket, so a worker can only
 * ever be given its own store's work.
 */
export async function storeName(bucket: Bucket): Promise<string> {
  let stored = await bucket.read(IDENTITY);
  if (!stored) {
    await bucket.create(IDENTITY, Buffer.from(JSON.stringify({ name: `vulnlake-${randomBytes(4).toString("hex")}` })));
    stored = await bucket.read(IDENTITY);
  }
  const name = text(object(JSON.parse(stored?.toString() ?? "{}")).name);
  if (name === null) throw new Refusal(`${IDENTITY} in ${bucket.location} does not belong to a Vulnlake store.`);
  return name;
}
