// Says whether KEV listed a CVE at a time before the store first loaded the catalogue.
import type { KevEntry } from "../../domain/claims/claims.js";
import { instant } from "../../domain/common/time.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readClaim } from "../../warehouse/ledger/claims.js";
import { readVersion } from "../../warehouse/ledger/records.js";
import { sourceNamed } from "../../sources/registry.js";
import { archivesAt } from "./archives.js";
import { type ArchivedRevision, readArchivedClaim, readRevisions, revisionAt } from "./revisions.js";

export const KEV = "kev";

export interface PastListing {
  entry: KevEntry | null;
  basis: "upstream_history" | "date_added";
  revision?: ArchivedRevision;
}

const addedAt = (entry: KevEntry | null): string | null => instant(entry?.dateAdded);

/** The past of one CVE in KEV. */
export class KevPast {
  readonly revisions: ArchivedRevision[];
  private readonly current: KevEntry | null;
  /** The earliest form of the entry that is known. */
  private readonly earliest: KevEntry | null;

  constructor(
    private readonly generation: Generation,
    id: string,
  ) {
    this.revisions = readRevisions(generation, KEV, id);
    const hash = readVersion(generation, addressKey({ source: KEV, kind: "record", id }))?.hash;
    const kind = "knownExploited";
    this.current = hash === undefined ? null : readClaim(generation, { source: sourceNamed(KEV), kind, hash });
    this.earliest = this.entryOf(this.revisions[0]) ?? this.current;
  }

  /** The times at which the entries say that they were added. */
  get datesAdded(): string[] {
    return [this.earliest, this.current].flatMap((entry) => addedAt(entry) ?? []);
  }

  /** Answers from the archive. Before its first commit and after its last, it goes by the entry's `dateAdded`. */
  at(time: string): PastListing {
    const archives = archivesAt(this.generation.manifest, KEV, time);
    const wasAdded = (entry: KevEntry | null): boolean => entry !== null && (addedAt(entry) ?? "") <= time;
    if (archives.length === 0) return { entry: wasAdded(this.earliest) ? this.earliest : null, basis: "date_added" };

    const revision = revisionAt(this.generation, this.revisions, time);
    const entry = this.entryOf(revision);
    const hasEnded = archives.every(({ through }) => through < time);
    const isAddedSince = archives.every(({ through }) => through.slice(0, 10) <= (this.current?.dateAdded ?? ""));
    if (!entry && hasEnded && isAddedSince && wasAdded(this.current))
      return { entry: this.current, basis: "date_added" };
    return { entry, basis: "upstream_history", revision };
  }

  private entryOf(revision: ArchivedRevision | undefined): KevEntry | null {
    const hash = revision?.hash;
    return hash ? readArchivedClaim(this.generation, { source: KEV, kind: "knownExploited", hash }) : null;
  }
}
