import type { Scratch } from "../store.js";
import { PackStack } from "./stack.js";
import { PackWriter } from "./writer.js";

const ENTRIES_IN_MEMORY = 25_000;

/**
 * A map from text to JSON values that may be larger than memory. Its newest entries are in memory. The others are in
 * temporary packs, and take 17 bytes each for the packs' indexes.
 */
export class DiskMap<Value> {
  /** `undefined` marks a key that was deleted, and that a pack may still have. */
  private readonly recent = new Map<string, Value | undefined>();
  private packs: PackStack;

  /** `paths` are the packs that hold its first entries, as `writeTo` wrote them. */
  constructor(
    private readonly scratch: Scratch,
    private readonly paths: string[] = [],
    private readonly entriesInMemory = ENTRIES_IN_MEMORY,
  ) {
    this.packs = new PackStack(paths);
  }

  get(key: string): Value | undefined {
    if (this.recent.has(key)) return this.recent.get(key);
    const text = this.packs.text(key);
    return text === null ? undefined : (JSON.parse(text) as Value);
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  set(key: string, value: Value | undefined): void {
    this.recent.set(key, value);
    if (this.recent.size >= this.entriesInMemory) this.spill();
  }

  delete(key: string): void {
    if (this.has(key)) this.set(key, undefined);
  }

  /** Yields every entry. The map must not be changed meanwhile. */
  *entries(): Generator<[key: string, value: Value]> {
    for (const [key, value] of this.packs.entries()) {
      if (!this.recent.has(key)) yield [key, JSON.parse(value.toString()) as Value];
    }
    for (const [key, value] of this.recent) if (value !== undefined) yield [key, value];
  }

  /** Writes all the entries as one pack. */
  writeTo(path: string): void {
    this.spill();
    const writer = new PackWriter(path);
    this.packs.mergeInto(writer, "drop");
    writer.finish();
  }

  close(): void {
    this.packs.close(0);
  }

  private spill(): void {
    const writer = new PackWriter(this.scratch());
    for (const [key, value] of this.recent) {
      if (value === undefined) writer.delete(key);
      else writer.putPlain(key, JSON.stringify(value));
    }
    writer.finish();
    this.recent.clear();

    this.paths.push(writer.path);
    const earlier = this.packs;
    this.packs = new PackStack(this.paths);
    earlier.close();
  }
}
