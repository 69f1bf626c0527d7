// When a source gets a newer parser, its quarantined records are read again. Those that it accepts become records.
import { importedFiles } from "../../buckets/generations/imported.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import type { ObservationTime } from "../../domain/cve/history.js";
import type { Source } from "../../sources/source.js";
import { scopeOfSource } from "../datasets/confidential.js";
import { withNewFiles } from "../datasets/files.js";
import type { DatasetStore } from "../datasets/schema.js";
import { DatasetWriter } from "../datasets/writer.js";
import { type Generation, withGeneration } from "../generations/generation.js";
import { type ParsedRecord, parseRecord } from "../ingest/parse-record.js";
import { collectionName, type RecordAddress } from "../ledger/address.js";
import { OBSERVATIONS, RECORDS } from "../ledger/datasets.js";
import {
  observationRow,
  observationsQuery,
  type PresentVersion,
  readQuarantinedBytes,
  type RecordVersion,
} from "../ledger/records.js";
import { literal } from "../sql/database.js";

type Quarantined = RecordAddress & PresentVersion;

/**
 * Whether the store's newest observations came with an import. Such a store must observe nothing itself, or the next
 * export would no longer continue its history. The exporting store recovers the records for it.
 */
async function isFedByImports({ bucket }: DatasetStore, { batches }: Manifest): Promise<boolean> {
  const sinceImport = batches.slice(batches.findLastIndex(({ id }) => id.startsWith("import-")) + 1);
  const observed = sinceImport.flatMap(({ changed }) => Object.keys(changed));
  if (observed.some((collection) => scopeOfSource(collection) === "public")) return false;
  const imported = await importedFiles(bucket);
  return imported.length > 0;
}

function tryToParse(source: Source, bytes: Buffer): ParsedRecord | null {
  try {
    return parseRecord(source, bytes);
  } catch {
    return null;
  }
}

/** Writes the observations of one source's recovered records, and returns the part of each. */
async function recoverSource(
  source: Source,
  generation: Generation,
  writer: DatasetWriter,
  moment: ObservationTime,
): Promise<string[]> {
  const query = observationsQuery(generation, `source = ${literal(source.name)}`);
  const newestRows = `SELECT * FROM (${query}) QUALIFY generation = max(generation) OVER (PARTITION BY kind, id)`;
  const quarantined = await writer.query<Quarantined>(
    `SELECT * FROM (${newestRows}) WHERE kind = 'quarantined' AND hash IS NOT NULL ORDER BY generation DESC, id`,
  );
  const stored = await writer.query<RecordAddress & RecordVersion>(
    `SELECT * FROM (${newestRows}) WHERE kind = 'record'`,
  );
  const storedIn = new Map(stored.map((version) => [version.id, version.generation]));

  const parts: string[] = [];
  for (const { id, hash, part, via, generation: quarantinedIn } of quarantined) {
    const parsed = tryToParse(source, readQuarantinedBytes(generation, hash));
    if (!parsed) continue;
    const removal = { ...moment, hash: null, part, via, revision: null };
    writer.table(OBSERVATIONS).add(observationRow({ source: source.name, kind: "quarantined", id }, removal, null));
    // Bytes that were quarantined under another name may be older than the record that has come since.
    if ((storedIn.get(parsed.id) ?? 0) >= quarantinedIn) continue;
    if (!storedIn.has(parsed.id)) parts.push(part);
    storedIn.set(parsed.id, moment.generation);

    const version = {
      ...removal,
      hash: sha256(parsed.canonical),
      revision: source.overlappingParts ? parsed.modifiedAt : null,
    };
    writer.pack(RECORDS).put(version.hash, parsed.canonical);
    const address = { source: source.name, kind: "record", id: parsed.id } as const;
    writer.table(OBSERVATIONS).add(observationRow(address, version, parsed.warnings.join("; ") || null));
  }
  return parts;
}

/** Returns the manifest with the recovered records among its permanent data, or `next` itself if there are none. */
export async function recoverQuarantined(
  store: DatasetStore,
  next: Manifest,
  sources: readonly Source[],
  moment: ObservationTime,
): Promise<Manifest> {
  let manifest = next;
  for (const source of sources) {
    const scope = scopeOfSource(source.name);
    if (!next.counts[collectionName(source.name, "quarantined")]) continue;
    if (scope === "public" && (await isFedByImports(store, next))) continue;
    const { parts, files } = await withGeneration(
      store,
      { manifest: next, datasets: [RECORDS, OBSERVATIONS] },
      (generation) =>
        DatasetWriter.with(store, { layer: moment.generation, scope }, async (writer) => ({
          parts: await recoverSource(source, generation, writer, moment),
          files: await writer.flush(),
        })),
    );
    if (files.length === 0) continue;
    manifest = structuredClone(withNewFiles(store.schema, manifest, files));
    for (const state of parts.flatMap((part) => manifest.sources[source.name]?.parts[part] ?? [])) state.records++;
  }
  return manifest;
}
