import { DamagedFile } from "../../../buckets/storage/digests.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { readRecordBytes } from "../../../warehouse/ledger/records.js";
import type { CveDocument } from "./document.js";

/** Opens a look-up's `data`, up to the value of `primary`. */
export const dataOpening = (id: string): string => `"data":{"cve_id":"${id}","primary":`;

/**
 * Returns the start of a look-up's members: the document and its raw records, which change only together. `data` is
 * left open. Throws if a record does not match its hash.
 */
export function lookupStartOf(generation: Generation, id: string, document: CveDocument): (string | Buffer)[] {
  const pieces = [dataOpening(id), document.primary, ",", document.details, ',"sources":{'];
  let comma = "";
  for (const [name, hash] of Object.entries(document.header.records)) {
    const record = readRecordBytes(generation, hash);
    if (sha256(record) !== hash)
      throw new DamagedFile(`The stored ${name} record of ${id} does not match its hash. Run "vulnlake verify".`);
    pieces.push(`${comma}"${name}":`, record);
    comma = ",";
  }
  return [...pieces, "}"];
}
