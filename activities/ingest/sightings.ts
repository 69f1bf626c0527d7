import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import type { StagedSighting } from "../../warehouse/derive/batch.js";
import type { Output } from "../../warehouse/derive/output.js";
import { RECORDS } from "../../warehouse/packs.js";
import {
  addressKey,
  collectionOf,
  timelineOf,
  versionOf,
  type RecordKind,
  type Sighting,
} from "../../warehouse/records.js";
import type { Snapshot } from "../../warehouse/snapshot.js";

/** What one read saw of a source that differs from the store, by address. New content goes to the records pack. */
export class Sightings {
  readonly byKey = new Map<string, StagedSighting>();
  private readonly written = new Set<string>();
  private readonly kindsSeen = new Set<RecordKind>();

  constructor(
    private readonly source: string,
    private readonly snapshot: Snapshot,
    private readonly output: Output,
  ) {}

  /** Gives the content's hash. A buffer is canonical JSON already. */
  add(kind: RecordKind, id: string, record: Buffer | object, sighting: Omit<StagedSighting, "hash">): string {
    const canonical = record instanceof Buffer ? record : Buffer.from(canonicalJson(record));
    const [hash, key] = [sha256(canonical), this.keyOf(kind, id)];
    const timeline = timelineOf(this.snapshot, key);
    if (!this.written.has(hash) && !timeline.some((version) => version.hash === hash)) {
      this.output.pack(RECORDS).put(hash, canonical);
      this.written.add(hash);
    }
    this.kindsSeen.add(kind);
    // An unchanged delta still counts: it overrules an older full copy in the same batch.
    const overrules = sighting.via === "delta" && kind === "record";
    if (overrules || timeline.at(-1)?.hash !== hash) this.byKey.set(key, { ...sighting, hash });
    else this.byKey.delete(key);
    return hash;
  }

  remove(kind: RecordKind, id: string, via: Sighting["via"]): void {
    const anyHeld = this.kindsSeen.has(kind) || Boolean(this.snapshot.manifest.counts[collectionOf(this.source, kind)]);
    if (anyHeld && this.held(kind, id))
      this.byKey.set(this.keyOf(kind, id), { hash: null, via, revision: null, note: null });
  }

  /** The version that will stand if this read is published. */
  held(kind: RecordKind, id: string): Sighting | null {
    const key = this.keyOf(kind, id);
    const version = this.byKey.get(key) ?? versionOf(this.snapshot, key);
    return version?.hash ? version : null;
  }

  private keyOf(kind: RecordKind, id: string): string {
    return addressKey({ source: this.source, kind, id });
  }
}
