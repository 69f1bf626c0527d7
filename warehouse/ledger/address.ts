// An address names one thing in the ledger: `SOURCE/ID` for a record, and `SOURCE.KIND/ID` for the other kinds.

/** A source's record, an id that it has announced without a record, or bytes from it that could not be read. */
export type RecordKind = "record" | "announced" | "quarantined";

/** Names a collection: everything of one kind from one source. The manifest counts records by collection. */
export function collectionName(source: string, kind: RecordKind): string {
  return kind === "record" ? source : `${source}.${kind}`;
}

/** The key in a manifest's counts for the quarantined records of one part of a source. */
export function quarantinedInPart(source: string, part: string): string {
  return `${collectionName(source, "quarantined")}/${part}`;
}

export interface RecordAddress {
  source: string;
  kind: RecordKind;
  id: string;
}

export function addressKey({ source, kind, id }: RecordAddress): string {
  return `${collectionName(source, kind)}/${id}`;
}

export function parseAddress(key: string): RecordAddress {
  const slash = key.indexOf("/");
  const [source = "", kind = "record"] = key.slice(0, slash).split(".");
  return { source, kind: kind as RecordKind, id: key.slice(slash + 1) };
}
