import { randomBytes } from "node:crypto";
import { Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import type { Bucket } from "../storage/bucket.js";
import { generationKey, generationOf, GENERATIONS, IDENTITY, LATEST_HINT } from "../storage/keys.js";
import { EMPTY_MANIFEST, type Manifest, parseManifest } from "./manifest.js";

export async function readManifest(bucket: Bucket, generation: number): Promise<Manifest | null> {
  const key = generationKey(generation);
  const bytes = await bucket.read(key);
  return bytes && parseManifest(bytes, key);
}

export async function listGenerations(bucket: Bucket): Promise<number[]> {
  return (await bucket.list(GENERATIONS)).map(({ key }) => generationOf(key)).filter(isPresent);
}

/** The newest generation, or EMPTY. The hint may lag or be lost; the numbered manifests decide. */
export async function readLatestManifest(bucket: Bucket): Promise<Manifest> {
  const hint = Number((await bucket.read(LATEST_HINT))?.toString());
  let current = Number.isSafeInteger(hint) && hint > 0 ? await readManifest(bucket, hint) : null;
  current ??= await readManifest(bucket, (await listGenerations(bucket)).at(-1) ?? 0);
  if (!current) return EMPTY_MANIFEST;
  for (;;) {
    const next: Manifest | null = await readManifest(bucket, current.generation + 1);
    if (!next) return current;
    current = next;
  }
}

/**
 * False when another publisher took the place first. An import can skip numbers, and still takes the place after the
 * newest generation: so each manifest is found at its predecessor's number plus one.
 */
export async function commitManifest(
  bucket: Bucket,
  manifest: Manifest,
  place = manifest.generation,
): Promise<boolean> {
  if (!(await bucket.create(generationKey(place), Buffer.from(JSON.stringify(manifest))))) return false;
  await bucket.write(LATEST_HINT, Buffer.from(String(place)));
  return true;
}

/** The store's name in Temporal. It lives in the bucket, so a worker can only ever be given its own store's work. */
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
