import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import type { Source } from "../../sources/source.js";
import type { DatasetWriter } from "../datasets/writer.js";
import type { Generation } from "../generations/generation.js";
import { addressKey, collectionName, type RecordKind } from "../ledger/address.js";
import { RECORDS } from "../ledger/datasets.js";
import { readTimeline, readVersion, type SeenVersion } from "../ledger/records.js";
import type { StagedRecord } from "../publish/work.js";
import { DiskMap } from "../../buckets/pack/disk-map.js";

/** What one read saw of a source that differs from the store, by address. New content goes to the records pack. */
export class StagedRecords {
  /** The size of the new content. */
  bytes = 0;
  readonly byAddress: DiskMap<StagedRecord>;
  private readonly kindsSeen = new Set<RecordKind>();

  constructor(
    private readonly source: Source,
    private readonly generation: Generation,
    private readonly writer: DatasetWriter,
  ) {
    this.byAddress = new DiskMap(writer.scratch);
  }

  /** Gives the content's hash. A buffer is canonical JSON already. */
  add(kind: RecordKind, id: string, record: Buffer | object, sighting: Omit<StagedRecord, "hash">): string {
    const canonical = record instanceof Buffer ? record : Buffer.from(canonicalJson(record));
    const hash = sha256(canonical);
    const key = this.keyOf(kind, id);
    const timeline = readTimeline(this.generation, key);
    const isStored = this.byAddress.get(key)?.hash === hash || timeline.some((version) => version.hash === hash);
    if (!isStored) {
      this.writer.pack(RECORDS).put(hash, canonical);
      this.bytes += canonical.length;
    }
    this.kindsSeen.add(kind);
    // An unchanged delta still counts: it overrules an older full copy in the same batch.
    const overrules = sighting.via === "delta" && kind === "record";
    if (overrules || timeline.at(-1)?.hash !== hash) this.byAddress.set(key, { ...sighting, hash });
    else this.byAddress.delete(key);
    return hash;
  }

  remove(kind: RecordKind, id: string, via: SeenVersion["via"]): void {
    const anyHeld =
      this.kindsSeen.has(kind) || Boolean(this.generation.manifest.counts[collectionName(this.source.name, kind)]);
    if (anyHeld && this.held(kind, id))
      this.byAddress.set(this.keyOf(kind, id), { hash: null, via, revision: null, note: null });
  }

  /** Says that this part now has a stored record too, so that the part that it came from cannot remove it meanwhile. */
  confirm(id: string, part: string): void {
    const key = this.keyOf("record", id);
    const stored = this.byAddress.has(key) ? null : readVersion(this.generation, key);
    if (stored && stored.part !== part)
      this.byAddress.set(key, { hash: stored.hash, via: "copy", revision: stored.revision, note: null });
  }

  /** The version that will stand if this read is published. */
  held(kind: RecordKind, id: string): SeenVersion | null {
    const key = this.keyOf(kind, id);
    const version = this.byAddress.get(key) ?? readVersion(this.generation, key);
    return version?.hash ? version : null;
  }

  private keyOf(kind: RecordKind, id: string): string {
    return addressKey({ source: this.source.name, kind, id });
  }
}
