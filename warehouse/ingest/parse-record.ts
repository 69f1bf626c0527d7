import { canonicalJson } from "../../domain/common/canonical-json.js";
import { messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import type { IdentifiedRecord, Source } from "../../sources/source.js";

export interface ParsedRecord extends IdentifiedRecord {
  /** The record as RFC 8785 JSON, which is how it is stored and hashed. */
  canonical: Buffer;
}

/** Parses a record's bytes as its source directs. Throws, with the reason, if it must be quarantined. */
export function parseRecord(source: Source, bytes: Buffer): ParsedRecord {
  const text = decodeText(bytes);
  const { id, record, modifiedAt, warnings } = source.identify(source.parse ? source.parse(text) : JSON.parse(text));
  return { id, record, modifiedAt, warnings, canonical: Buffer.from(canonicalJson(record)) };
}

/** Words a failure of `parseRecord` for the `quarantine` view. */
export function quarantineReason(error: unknown): string {
  return error instanceof SyntaxError ? `it is not JSON: ${error.message}` : messageOf(error);
}
