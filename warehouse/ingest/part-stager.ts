import { segmentsOf } from "../../buckets/generations/manifest.js";
import { cveId } from "../../domain/claims/ids.js";
import { shorten } from "../../domain/common/text.js";
import { DAY, iso, latest } from "../../domain/common/time.js";
import {
  type CopyRecords,
  type IdentifiedRecord,
  rawRecord,
  type RawRecord,
  type RecordSink,
  type TableFile,
} from "../../sources/source.js";
import type { NewFile } from "../datasets/files.js";
import type { ReportProgress } from "../datasets/writer.js";
import { quarantinedRecord, type SeenVersion } from "../ledger/records.js";
import { ShardFileWriter } from "../publish/shard-files.js";
import type { StagedRead, StagedRecord } from "../publish/work.js";
import {
  fingerprintBytes,
  type Inventory,
  inventoryEntry,
  isEntryFor,
  modifiedTimeIn,
  refuseShrinkage,
} from "./inventory.js";
import { type ParsedRecord, parseRecord, quarantineReason } from "./parse-record.js";
import { StagedRecords } from "./staged-records.js";
import { expectedRows, isNewestFile, writeTableFile } from "./table-files.js";
import { CopyComparison, type PartInStore } from "./copy-comparison.js";

export interface PartStagerOptions extends PartInStore {
  /** Parses even the records whose bytes are unchanged. */
  full: boolean;
  progress: ReportProgress;
}

const RECORDS_BETWEEN_FLUSHES = 100;

type StoredRecord = ParsedRecord & { hash: string };

const quarantineId = (name: string): string => cveId(name) ?? shorten(name.toWellFormed(), 200);

/** Receives what a source reads of one part, and writes staged files that hold only what is new. */
export class PartStager implements RecordSink {
  private staged: StagedRecords;
  private readonly tableFiles: NewFile[] = [];
  private counts = { read: 0, quarantined: 0, warnings: 0 };
  /** Later times are not believed, because one in the far future would hide a stalled source for good. */
  private readonly latestPlausibleTime = iso(Date.now() + DAY);
  private acceptedCopy: StagedRead["copy"] = null;
  private newestAt: string | null = null;
  private lastQuarantineReason = "";
  /** How many records the copy that is being read has, or 0 if that is not known. */
  private expectedRecords = 0;

  constructor(private readonly options: PartStagerOptions) {
    this.staged = new StagedRecords(options.source, options.generation, options.writer);
  }

  async copy(
    name: string,
    records: CopyRecords,
    cutAt: string | null,
    listedIds?: () => Iterable<string>,
  ): Promise<void> {
    const comparison = await CopyComparison.open(this.options);
    this.expectedRecords = records.count ?? 0;
    try {
      for await (const record of records) {
        comparison.add(...this.takeFromCopy(record, comparison.before));
        if (this.counts.read % RECORDS_BETWEEN_FLUSHES === 0) await this.options.writer.flushIfLarge();
      }
      await comparison.findMissing(listedIds);
      comparison.check(name, this.lastQuarantineReason);
      const inventory = await comparison.settle(this.staged);
      this.acceptedCopy = { records: comparison.counts.readable, cutAt, inventory };
    } catch (error) {
      this.startOver();
      throw error;
    } finally {
      this.expectedRecords = 0;
      comparison.close();
    }
  }

  update(record: RawRecord): IdentifiedRecord | null {
    return this.take(record, "delta");
  }

  announce(id: string): void {
    if (!this.staged.held("record", id))
      this.staged.add("announced", id, { id }, { via: "delta", revision: null, note: null });
  }

  quarantine(name: string, bytes: Buffer | null, reason: string, via: SeenVersion["via"] = "copy"): void {
    const note = shorten(reason, 300);
    this.counts.quarantined++;
    this.lastQuarantineReason = note;
    this.staged.add("quarantined", quarantineId(name), quarantinedRecord(bytes), { via, revision: null, note });
  }

  async tableFile(tableFile: TableFile): Promise<void> {
    const { generation, writer, state, allowShrink, progress } = this.options;
    const { name, label, hasUnreadableRows = false } = tableFile;
    const table = generation.schema.find(tableFile.table);
    if (table?.kind !== "table") throw new Error(`There is no table ${tableFile.table}.`);
    const { file, sha256 } = await writeTableFile(writer, table, tableFile, progress);

    const held = [...segmentsOf(generation.manifest, table.name), ...this.tableFiles];
    const expected = expectedRows(table, held, label);
    // One unreadable row is forgiven, so that it cannot make a very small file count as shrunken.
    if (!allowShrink) refuseShrinkage(name, expected - file.rows - Number(hasUnreadableRows), expected);

    const hashBefore = this.staged.held("record", label)?.hash;
    const summary = this.take(rawRecord(label, tableFile.record({ rows: file.rows, sha256 })), "copy");
    if (summary?.hash !== hashBefore) this.tableFiles.push(file);
    this.counts.read += file.rows - 1;
    const recordsSoFar = this.acceptedCopy?.records ?? state?.records ?? 0;
    const records = isNewestFile(table, held, label) ? file.rows : recordsSoFar;
    this.acceptedCopy = { records, cutAt: null, inventory: null };
  }

  remove(id: string): void {
    this.staged.remove("record", id, "copy");
  }

  revisionOf(id: string): string | null {
    return this.staged.held("record", id)?.revision ?? null;
  }

  /** Stores what was staged, and returns where it is. */
  async finish(): Promise<Pick<StagedRead, "copy" | "newestAt" | "sightings" | "additions" | "counts">> {
    const { writer } = this.options;
    const sightings = new ShardFileWriter<StagedRecord>(writer.scratch);
    for (const [address, record] of this.staged.byAddress.entries()) sightings.add(address, record);
    return {
      copy: this.acceptedCopy,
      newestAt: this.newestAt,
      sightings: await sightings.finish(writer.store),
      additions: [...this.tableFiles, ...(await writer.flush())],
      counts: { ...this.counts, sightings: sightings.size, bytes: this.staged.bytes },
    };
  }

  close(): void {
    this.staged.byAddress.close();
  }

  /** Forgets what was staged, so that a source can go on with updates after its copy was refused. */
  private startOver(): void {
    const { source, generation, writer } = this.options;
    this.close();
    writer.discard();
    this.staged = new StagedRecords(source, generation, writer);
    this.counts = { read: 0, quarantined: 0, warnings: 0 };
    this.newestAt = null;
  }

  /** Stages one record of a full copy, unless the inventory shows it unchanged. Returns its new inventory entry. */
  private takeFromCopy(record: RawRecord, before: Inventory): [id: string, entry: string | null] {
    let { fingerprint } = record;
    let readOnce = record;
    if (fingerprint === undefined) {
      const bytes = record.bytes();
      fingerprint = fingerprintBytes(bytes);
      readOnce = { ...record, bytes: () => bytes };
    }
    const entry = this.options.full || record.problem !== undefined ? null : before.get(record.name);
    if (entry && isEntryFor(entry, fingerprint, this.staged.held("record", record.name)?.hash ?? "")) {
      this.options.progress(++this.counts.read, this.expectedRecords);
      this.noteModifiedTime(modifiedTimeIn(entry));
      return [record.name, entry];
    }
    const stored = this.take(readOnce, "copy");
    if (!stored) return [quarantineId(record.name), null];
    if (!entry && this.options.source.partsAreEcosystems) this.staged.confirm(stored.id, this.options.part);
    return [stored.id, inventoryEntry(fingerprint, stored.hash, stored.modifiedAt)];
  }

  /** Parses and stages one record. Returns null if it had to be quarantined. */
  private take(record: RawRecord, via: SeenVersion["via"]): StoredRecord | null {
    this.options.progress(++this.counts.read, this.expectedRecords);
    const parsed = this.parseOrQuarantine(record, via);
    if (!parsed) return null;
    const { id, modifiedAt, warnings, canonical } = parsed;
    if (warnings.length > 0) this.counts.warnings++;
    this.noteModifiedTime(modifiedAt);

    const isPlausible = (modifiedAt ?? "") <= this.latestPlausibleTime;
    const revision = this.options.source.overlappingParts && isPlausible ? modifiedAt : null;
    const held = via === "delta" ? this.staged.held("record", id) : null;
    // An upstream's cache can serve a version that is older than the one held.
    if (held?.hash && revision !== null && revision < (held.revision ?? "")) return { ...parsed, hash: held.hash };

    const hash = this.staged.add("record", id, canonical, { via, revision, note: warnings.join("; ") || null });
    this.staged.remove("quarantined", id, via);
    return { ...parsed, hash };
  }

  private parseOrQuarantine(record: RawRecord, via: SeenVersion["via"]): ParsedRecord | null {
    let bytes: Buffer | null = null;
    try {
      bytes = record.bytes();
      if (record.problem !== undefined) throw new Error(record.problem);
      return parseRecord(this.options.source, bytes);
    } catch (error) {
      // A RangeError says that this one record is too large to unpack. Any other failure to unpack spoils the download.
      if (bytes === null && !(error instanceof RangeError)) throw error;
      this.quarantine(record.name, bytes, quarantineReason(error), via);
      return null;
    }
  }

  private noteModifiedTime(modifiedAt: string | null): void {
    if (modifiedAt !== null && modifiedAt <= this.latestPlausibleTime)
      this.newestAt = latest([this.newestAt, modifiedAt]);
  }
}
