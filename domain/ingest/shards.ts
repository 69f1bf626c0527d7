// Work is split by the hash of its keys into a fixed number of slots, and a shard takes every nth slot.
export const SLOTS = 64;

export interface Shard {
  index: number;
  count: number;
}

/**
 * Returns how many shards some items need. It is a power of two, so that the slots divide evenly, or 0 for no items.
 */
export function shardCount(items: number, itemsPerShard: number): number {
  return items === 0 ? 0 : Math.min(SLOTS, 2 ** Math.ceil(Math.log2(Math.ceil(items / itemsPerShard))));
}

export function shardsOf(count: number): Shard[] {
  return Array.from({ length: count }, (_, index) => ({ index, count }));
}
