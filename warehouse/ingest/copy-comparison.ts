import { type FileRef, type PartState, segmentsOf } from "../../buckets/generations/manifest.js";
import { DiskMap } from "../../buckets/pack/disk-map.js";
import { counted } from "../../domain/common/text.js";
import { BadDownload } from "../../sources/errors.js";
import type { Source } from "../../sources/source.js";
import type { DatasetWriter } from "../datasets/writer.js";
import type { Generation } from "../generations/generation.js";
import { addressKey } from "../ledger/address.js";
import { readVersion } from "../ledger/records.js";
import {
  departedEntry,
  type Inventory,
  isDeparted,
  LISTED_ONLY,
  namesHash,
  openInventory,
  refuseShrinkage,
  saveInventory,
} from "./inventory.js";
import type { StagedRecords } from "./staged-records.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { OBSERVATIONS } from "../ledger/datasets.js";
import { literal, parquet } from "../sql/database.js";

export interface PartInStore {
  source: Source;
  part: string;
  /** What the manifest says about the part, unless it is new. */
  state: PartState | undefined;
  /** The newest generation. Only its timelines are read. */
  generation: Generation;
  writer: DatasetWriter;
  allowShrink: boolean;
}

/**
 * Compares a part's new full copy with its last one. It refuses a copy that cannot be whole, and decides which of the
 * records that the copy lacks are removed.
 */
export class CopyComparison {
  /** How many distinct ids the copy has, and how many of those could be read. */
  readonly counts = { total: 0, readable: 0 };
  private readonly now: Inventory;
  /** The ids of the last copy that this one lacks, with their entries. */
  private readonly missing: Inventory;
  /** The ids of the last copy that a new id has succeeded. */
  private readonly renamed: DiskMap<true>;
  /** The missing ids that the upstream's own list still has. It is null if there is no such list. */
  private stillListed: DiskMap<true> | null = null;
  private readonly otherInventories: Inventory[] = [];

  private constructor(
    private readonly stored: PartInStore,
    readonly before: Inventory,
  ) {
    this.now = new DiskMap(stored.writer.scratch);
    this.missing = new DiskMap(stored.writer.scratch);
    this.renamed = new DiskMap(stored.writer.scratch);
  }

  static async open(stored: PartInStore): Promise<CopyComparison> {
    return new CopyComparison(stored, await openInventory(stored.writer, stored.state?.inventory));
  }

  /** Notes one record of the copy. `entry` is null for one that was quarantined. */
  add(id: string, entry: string | null): void {
    const earlier = this.now.get(id);
    if (earlier === undefined) this.counts.total++;
    this.counts.readable += Number(entry !== null) - Number(typeof earlier === "string");
    this.now.set(id, entry);

    const formerId = entry === null ? undefined : this.stored.source.formerId?.(id);
    if (formerId !== undefined && this.before.has(formerId) && !this.before.has(id)) this.renamed.set(formerId, true);
  }

  /** Finds what the copy lacks. `listedIds` gives every id that the upstream lists apart from the copy. */
  async findMissing(listedIds: (() => Iterable<string>) | undefined): Promise<void> {
    const note = (id: string, entry: string | null): void => {
      if (!this.now.has(id) && !this.missing.has(id)) this.missing.set(id, entry);
    };
    for (const [id, entry] of this.before.entries()) note(id, entry);
    if (!listedIds) return;
    for await (const ids of this.readIdsOfUpdates()) for (const [id] of ids) note(id, LISTED_ONLY);

    if (this.missing.entries().next().done) return;
    this.stillListed = new DiskMap(this.stored.writer.scratch);
    for (const id of listedIds()) if (this.missing.has(id)) this.stillListed.set(id, true);
  }

  /** Throws for a copy that is empty, unreadable or much smaller than the last one. */
  check(name: string, lastQuarantineReason: string): void {
    const { source, state, allowShrink } = this.stored;
    const { total, readable } = this.counts;
    const stored = state?.records ?? 0;
    const mayBeEmpty = source.mayShrink === true && (allowShrink || stored === 0);
    if (total === 0 && !mayBeEmpty) {
      const advice = source.mayShrink ? ". To remove the stored ones, ingest with --allow-shrink" : "";
      throw new BadDownload(`${name} is empty: it holds no records${advice}`);
    }
    if (source.mayShrink) return;
    if (readable === 0)
      throw new BadDownload(`none of the ${counted(total, "record")} in ${name} can be read: ${lastQuarantineReason}`);
    if (allowShrink) return;

    let unexplained = 0;
    for (const [id, entry] of this.missing.entries()) {
      if (entry !== null && entry !== LISTED_ONLY && !this.hasLeft(id, entry)) unexplained++;
    }
    // A list can be cut short together with its copy, so nothing excuses a copy that is much smaller as a whole.
    refuseShrinkage(name, Math.max(unexplained, stored - total), stored);
  }

  /** Stages the removal of the missing records that are known to be gone. Returns the inventory of the new copy. */
  async settle(staged: StagedRecords): Promise<FileRef> {
    const isAllReadable = this.counts.readable === this.counts.total;
    for (const [id, entry] of this.missing.entries()) {
      staged.remove("quarantined", id, "copy");
      if (this.stored.source.wholeSet) {
        // An unreadable record may be any of the missing ones. They stay, and are looked for again in the next copy.
        if (isAllReadable) staged.remove("record", id, "copy");
        else if (entry !== null) this.now.set(id, entry);
      } else if (entry !== null && this.hasLeft(id, entry)) {
        if (await this.isInOtherPart(id, entry)) this.now.set(id, departedEntry(entry));
        else staged.remove("record", id, "copy");
      } else if (this.stillListed?.has(id)) this.now.set(id, LISTED_ONLY);
    }
    return saveInventory(this.stored.writer, this.now);
  }

  close(): void {
    const maps = [this.before, this.now, this.missing, this.renamed, this.stillListed, ...this.otherInventories];
    for (const map of maps) map?.close();
  }

  /** Yields, in batches, the ids of the records that have come one by one since the last copy. No inventory has them. */
  private async *readIdsOfUpdates(): AsyncGenerator<[id: string][]> {
    const { source, part, state, generation, writer } = this.stored;
    const lastCopyIn = state?.inventory?.addedIn ?? Infinity;
    const files = segmentsOf(generation.manifest, OBSERVATIONS.name).filter(({ layer }) => layer >= lastCopyIn);
    if (files.length === 0) return;
    const paths = await mapConcurrently(files, 4, (file) => writer.store.fetch(file));
    const database = await writer.database();
    yield* database.stream<[string]>(
      `SELECT id FROM ${parquet(paths)} WHERE source = ${literal(source.name)} AND part = ${literal(part)}
         AND kind = 'record' AND via = 'delta' AND generation >= ${lastCopyIn}`,
    );
  }

  /** Whether there is evidence, besides its absence from the copy, that a record has left the part. */
  private hasLeft(id: string, entry: string): boolean {
    const isUnlisted = this.stillListed !== null && !this.stillListed.has(id);
    return isDeparted(entry) || isUnlisted || this.renamed.has(id);
  }

  /** Whether another part has a record: in its last full copy, or by a version that it has sent since. */
  private async isInOtherPart(id: string, entry: string): Promise<boolean> {
    const { source, part, generation, writer } = this.stored;
    const version = readVersion(generation, addressKey({ source: source.name, kind: "record", id }));
    if (!version) return false;
    if (version.part !== part && !namesHash(entry, version.hash)) return true;

    if (this.otherInventories.length === 0) {
      for (const [other, { inventory }] of Object.entries(generation.manifest.sources[source.name]?.parts ?? {}))
        if (other !== part) this.otherInventories.push(await openInventory(writer, inventory));
    }
    return this.otherInventories.some((inventory) => {
      const theirs = inventory.get(id);
      return theirs === null || (theirs !== undefined && !isDeparted(theirs));
    });
  }
}
