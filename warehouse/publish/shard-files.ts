// Passes keyed lists from one step to the shards of the next. They are filed by slot, so a shard reads only its own.
import type { FileRef } from "../../buckets/generations/manifest.js";
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import { PackWriter } from "../../buckets/pack/writer.js";
import { STAGING } from "../../buckets/storage/keys.js";
import type { Scratch, Store } from "../../buckets/store.js";
import { groupBy } from "../../domain/common/lists.js";
import { type Shard, SLOTS } from "../../domain/ingest/shards.js";

export async function writeShardFile<T>(
  store: Store,
  scratch: Scratch,
  items: Map<string, T>,
): Promise<FileRef | null> {
  if (items.size === 0) return null;
  const writer = new PackWriter(scratch());
  for (const [slot, some] of groupBy(items, ([key]) => keyHash(key) % SLOTS))
    writer.putPlain(String(slot), JSON.stringify(some));
  writer.finish();
  return store.keep(writer.path, STAGING, "pack");
}

export async function readShardFile<T>(store: Store, file: FileRef, shard: Shard): Promise<[key: string, item: T][]> {
  const pack = new PackFile(await store.fetch(file));
  try {
    const slots = Array.from({ length: SLOTS }, (_, slot) => slot).filter((slot) => slot % shard.count === shard.index);
    return slots.map(String).flatMap((slot) => {
      const entry = pack.find(slot, keyHash(slot));
      return entry ? (JSON.parse(pack.textOf(entry)) as [string, T][]) : [];
    });
  } finally {
    pack.close();
  }
}
