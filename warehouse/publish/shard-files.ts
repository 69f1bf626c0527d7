// Passes keyed items from one step to the shards of the next. They are filed by slot, so a shard reads only its own.
// Neither the writer nor the reader holds more than a fixed amount of them in memory.
//
// A shard file is a pack. `SLOT/ROUND` holds the items that a slot got in one round of writing, as a JSON list of
// `[key, item]`, and `contents` says how much there is.
import type { FileRef } from "../../buckets/generations/manifest.js";
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import { PackWriter } from "../../buckets/pack/writer.js";
import { STAGING } from "../../buckets/storage/keys.js";
import type { Scratch, Store } from "../../buckets/store.js";
import { Refusal } from "../../domain/common/errors.js";
import { compareText, groupBy, sum } from "../../domain/common/lists.js";
import { type Shard, SLOTS, slotsOf } from "../../domain/ingest/shards.js";
import type { ReportProgress } from "../datasets/writer.js";

const CHARACTERS_PER_ROUND = 4 << 20;
const CHARACTERS_PER_BATCH = 8 << 20;

interface Contents {
  rounds: number;
  /** By slot, the length of all its JSON. */
  sizes: number[];
}

export class ShardFileWriter<Item> {
  /** The number of items so far. */
  size = 0;
  private readonly pack: PackWriter;
  private readonly contents: Contents = { rounds: 0, sizes: new Array<number>(SLOTS).fill(0) };
  private readonly waiting = new Map<number, string[]>();
  private waitingCharacters = 0;

  constructor(scratch: Scratch) {
    this.pack = new PackWriter(scratch());
  }

  /** Adds an item. A key may have several, and they are read in this order. */
  add(key: string, item: Item): void {
    const slot = keyHash(key) % SLOTS;
    const json = JSON.stringify([key, item]);
    const ofSlot = this.waiting.get(slot);
    if (ofSlot) ofSlot.push(json);
    else this.waiting.set(slot, [json]);
    this.size++;
    this.waitingCharacters += json.length;
    if (this.waitingCharacters >= CHARACTERS_PER_ROUND) this.endRound();
  }

  /** Stores the file. Returns null if it has no items. */
  async finish(store: Store): Promise<FileRef | null> {
    if (this.size === 0) return null;
    this.endRound();
    this.pack.putPlain("contents", JSON.stringify(this.contents));
    this.pack.finish();
    return store.keep(this.pack.path, STAGING, "pack");
  }

  private endRound(): void {
    const { contents } = this;
    for (const [slot, items] of this.waiting) {
      const json = `[${items.join()}]`;
      this.pack.putPlain(`${slot}/${contents.rounds}`, json);
      contents.sizes[slot] = (contents.sizes[slot] ?? 0) + json.length;
    }
    contents.rounds++;
    this.waiting.clear();
    this.waitingCharacters = 0;
  }
}

export function writeShardFile<Item>(
  store: Store,
  scratch: Scratch,
  items: Iterable<[key: string, item: Item]>,
): Promise<FileRef | null> {
  const writer = new ShardFileWriter<Item>(scratch);
  for (const [key, item] of items) writer.add(key, item);
  return writer.finish(store);
}

function readJson(pack: PackFile, key: string): unknown {
  const entry = pack.find(key, keyHash(key));
  return entry && JSON.parse(pack.textOf(entry));
}

function readContents(pack: PackFile): Contents {
  const contents = readJson(pack, "contents") as Contents | null;
  if (!contents) throw new Refusal("This work was begun by an earlier release. Run it again.");
  return contents;
}

/** Splits a shard's slots into runs that are each small enough to hold in memory. */
function batchesOfSlots(files: readonly Contents[], shard: Shard): number[][] {
  const batches: number[][] = [];
  let batchSize = Infinity;
  for (const slot of slotsOf(shard)) {
    const size = sum(files.map(({ sizes }) => sizes[slot] ?? 0));
    if (size === 0) continue;
    if (batchSize + size > CHARACTERS_PER_BATCH) {
      batches.push([]);
      batchSize = 0;
    }
    batches.at(-1)?.push(slot);
    batchSize += size;
  }
  return batches;
}

/** An item, with the place of its file in the list of files that were read. */
export type FiledItem<Item> = [key: string, item: Item, file: number];

/** A key with all its items, in the order of the files. */
export type KeyWithItems<Item> = [key: string, items: FiledItem<Item>[]];

function* readSlots<Item>(packs: PackFile[], contents: Contents[], slots: number[]): Generator<FiledItem<Item>> {
  for (const [file, pack] of packs.entries()) {
    const { rounds = 0, sizes = [] } = contents[file] ?? {};
    for (const slot of slots.filter((candidate) => sizes[candidate])) {
      for (let round = 0; round < rounds; round++) {
        const items = readJson(pack, `${slot}/${round}`) as [string, Item][] | null;
        for (const [key, item] of items ?? []) yield [key, item, file];
      }
    }
  }
}

/** Yields a shard's keys in batches. A batch is sorted, and has all the items of its keys. */
async function* readBatches<Item>(
  store: Store,
  files: readonly FileRef[],
  shard: Shard,
): AsyncGenerator<{ keys: KeyWithItems<Item>[]; batchesLeft: number }> {
  const packs: PackFile[] = [];
  try {
    for (const file of files) packs.push(new PackFile(await store.fetch(file)));
    const contents = packs.map(readContents);
    const batches = batchesOfSlots(contents, shard);
    for (const [at, slots] of batches.entries()) {
      const byKey = groupBy(readSlots<Item>(packs, contents, slots), ([key]) => key);
      yield { keys: [...byKey].sort(([a], [b]) => compareText(a, b)), batchesLeft: batches.length - at - 1 };
    }
  } finally {
    for (const pack of packs) pack.close();
  }
}

export interface ShardVisitor<Item> {
  visit(key: string, items: FiledItem<Item>[]): void;
  afterBatch?(): Promise<void>;
  progress: ReportProgress;
}

/** Goes through one shard's keys in some files. */
export async function visitShard<Item>(
  store: Store,
  { files, shard }: { files: readonly FileRef[]; shard: Shard },
  visitor: ShardVisitor<Item>,
): Promise<void> {
  let done = 0;
  for await (const { keys, batchesLeft } of readBatches<Item>(store, files, shard)) {
    const estimatedTotal = done + keys.length * (1 + batchesLeft);
    for (const [key, items] of keys) {
      visitor.progress(done++, estimatedTotal);
      visitor.visit(key, items);
    }
    await visitor.afterBatch?.();
  }
}
