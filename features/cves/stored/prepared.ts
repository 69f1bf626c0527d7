// A prepared file is this machine's copy of one file of `documents`, in the form that a look-up sends. It spends disk to
// save each request the unpacking and checking of several records, and the compressing of its answer.
//
// It is a pack with the same keys. A value is a zero byte, four lengths as u32 (of the header, the start of the look-up,
// `primary` and the details), the header, the start of the look-up, and that start again as deflate blocks.
import { constants, deflateRawSync } from "node:zlib";
import { PackFile } from "../../../buckets/pack/file.js";
import { isTombstone, keyOfEntry } from "../../../buckets/pack/format.js";
import type { PackStack } from "../../../buckets/pack/stack.js";
import { PackWriter } from "../../../buckets/pack/writer.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { type CveDocument, type DocumentHeader, splitDocument } from "./document.js";
import { dataOpening, lookupStartOf } from "./lookup-start.js";

/** Raise it when a prepared value changes. It is part of the files' names, so the old ones are replaced. */
export const PREPARED_VERSION = 1;

const LENGTHS_END = 1 + 4 * 4;

function prepareValue(generation: Generation, id: string, document: CveDocument): Buffer {
  const header = Buffer.from(JSON.stringify(document.header));
  const json = Buffer.concat(lookupStartOf(generation, id, document).map((piece) => Buffer.from(piece)));
  const lengths = Buffer.alloc(LENGTHS_END);
  for (const [at, { length }] of [header, json, document.primary, document.details].entries())
    lengths.writeUInt32LE(length, 1 + 4 * at);
  return Buffer.concat([
    lengths,
    header,
    json,
    deflateRawSync(json, { level: 3, finishFlush: constants.Z_SYNC_FLUSH }),
  ]);
}

/** Writes the prepared copy of the file of documents at `from`. The generation needs its `records`. */
export function writePreparedFile(generation: Generation, from: string, to: string): void {
  const stored = new PackFile(from);
  try {
    const writer = new PackWriter(to);
    for (const entry of stored.entries()) {
      const id = keyOfEntry(entry);
      if (isTombstone(entry)) writer.delete(id);
      else writer.putPlain(id, prepareValue(generation, id, splitDocument(stored.valueOf(entry))));
    }
    writer.finish();
  } finally {
    stored.close();
  }
}

/** Parses a value of a prepared file, or of a stored one. */
export function parseDocumentValue(id: string, value: Buffer): CveDocument {
  if (value[0] !== 0) return splitDocument(value);
  const headerEnd = LENGTHS_END + value.readUInt32LE(1);
  const jsonEnd = headerEnd + value.readUInt32LE(5);
  const primaryStart = headerEnd + dataOpening(id).length;
  const primaryEnd = primaryStart + value.readUInt32LE(9);
  const detailsStart = primaryEnd + ",".length;
  return {
    header: JSON.parse(value.toString("utf8", LENGTHS_END, headerEnd)) as DocumentHeader,
    primary: value.subarray(primaryStart, primaryEnd),
    details: value.subarray(detailsStart, detailsStart + value.readUInt32LE(13)),
    lookupStart: { json: value.subarray(headerEnd, jsonEnd), deflated: value.subarray(jsonEnd) },
  };
}

/** A generation's documents, with prepared files in place of some stored ones. */
export interface PreparedDocuments {
  pack: PackStack;
  /** Is called when the pack turns out damaged. The stored files are read instead. */
  onDamage(): void;
}

/** Holds an entry for each generation that a server has prepared files for. */
export const preparedDocuments = new WeakMap<Generation, PreparedDocuments>();
