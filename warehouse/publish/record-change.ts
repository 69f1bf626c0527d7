import type { Source } from "../../sources/source.js";
import { addressKey, type RecordAddress, type RecordKind } from "../ledger/address.js";
import type { RecordVersion } from "../ledger/records.js";

export interface ObservedChange {
  address: RecordAddress;
  /** The record's versions, oldest first. In an ordinary publish these are only the previous one and the new one. */
  timeline: readonly RecordVersion[];
  /** False when a rebuild goes over a version that an earlier generation observed. It then raises no event. */
  isNew: boolean;
  isRebuild: boolean;
}

/** One changed record, as a builder sees it. Each version is parsed at most once, and only if a builder asks for it. */
export class RecordChange<Claim> {
  private readonly parsed = new Map<string, Claim>();
  readonly id: string;
  /** Its address as a key, such as `SOURCE/ID`. */
  readonly address: string;
  readonly isNew: boolean;

  constructor(
    readonly source: Source,
    private readonly observed: ObservedChange,
    private readonly parse: (hash: string) => Claim,
  ) {
    this.id = observed.address.id;
    this.address = addressKey(observed.address);
    this.isNew = observed.isNew;
  }

  get kind(): RecordKind {
    return this.observed.address.kind;
  }

  /** The part of the source that the newest version came in. */
  get part(): string {
    return this.observed.timeline.at(-1)?.part ?? "";
  }

  /** The hash of the newest version, or null after a removal. */
  get hash(): string | null {
    return this.observed.timeline.at(-1)?.hash ?? null;
  }

  /** The hashes of all its versions that this publish goes over. */
  get hashes(): string[] {
    return this.observed.timeline.flatMap(({ hash }) => hash ?? []);
  }

  /** What the newest version says, or null after a removal. */
  get current(): Claim | null {
    return this.hash === null ? null : this.read(this.hash);
  }

  /** What the version before it said, or null if there was none. */
  get previous(): Claim | null {
    const hash = this.observed.timeline.at(-2)?.hash;
    return hash ? this.read(hash) : null;
  }

  /** What each of `hashes` says. Anything that one of them names may need building again. */
  get versions(): Claim[] {
    return this.hashes.map((hash) => this.read(hash));
  }

  /** Whether the dataset may hold something for an earlier version, which must then be replaced. */
  get replacesRows(): boolean {
    return !this.observed.isRebuild && Boolean(this.observed.timeline.at(-2)?.hash);
  }

  read(hash: string): Claim {
    const claim = this.parsed.get(hash) ?? this.parse(hash);
    this.parsed.set(hash, claim);
    return claim;
  }
}
