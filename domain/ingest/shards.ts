// Work is split by the hash of its keys into a fixed number of slots, and a shard takes every nth slot. Shards are what
// runs in parallel. Slots are smaller, so that a shard can go through any amount of work a few slots at a time.

export const SLOTS = 1024;
/** Every shard is an activity, and a workflow's history has room for only so many. */
const MAX_SHARDS = 64;

/** Bounds the activities that one workflow has waiting at a time. */
export const PARALLEL_SHARDS = 16;

export interface Shard {
  index: number;
  count: number;
}

/**
 * Returns how many shards some items need. It is a power of two, so that the slots divide evenly, or 0 for no items.
 */
export function shardCount(items: number, itemsPerShard: number): number {
  return items === 0 ? 0 : Math.min(MAX_SHARDS, 2 ** Math.ceil(Math.log2(Math.ceil(items / itemsPerShard))));
}

export function shardsOf(count: number): Shard[] {
  return Array.from({ length: count }, (_, index) => ({ index, count }));
}

export function slotsOf({ index, count }: Shard): number[] {
  return Array.from({ length: SLOTS }, (_, slot) => slot).filter((slot) => slot % count === index);
}
