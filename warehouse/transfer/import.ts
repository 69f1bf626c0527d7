// Publishes an export as the store's next generation. Private state lives outside generations, so it is not touched.
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { extract } from "tar-stream";
import { commitManifest, readLatestManifest } from "../../buckets/generations/generations.js";
import { importedFiles, keepImported } from "../../buckets/generations/imported.js";
import {
  type FileRef,
  filesOf,
  type Manifest,
  parseManifest,
  type Segment,
  segmentsOf,
} from "../../buckets/generations/manifest.js";
import { checkKey, namesItsCause } from "../../buckets/storage/bucket.js";
import { DATA } from "../../buckets/storage/keys.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { counted } from "../../domain/common/text.js";
import { withConfidentialFrom, withoutConfidential } from "../datasets/confidential.js";
import type { DatasetStore, Schema } from "../datasets/schema.js";
import { refuseNewerData } from "../datasets/upgrade.js";
import { DatasetWriter, type ReportProgress } from "../datasets/writer.js";
import { withGeneration } from "../generations/generation.js";
import type { Dataset } from "../datasets/dataset.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { UPSTREAM_FILES } from "../ledger/archive.js";
import { OBSERVATIONS } from "../ledger/datasets.js";
import { lastObservedIn } from "../ledger/records.js";
import { finishManifest } from "../publish/commit.js";
import { tableQuery } from "../sql/views.js";
import { type Contents, CONTENTS, type Transferred } from "./export.js";

const MAX_CONTENTS_BYTES = 64 << 20;

export interface Imported extends Transferred {
  /** The generation's number in the exporting store. The next `export --since` takes this number. */
  exported: number;
  published: boolean;
  changes: number;
}

/** Parses the first entry of an export. Refuses one that names other files than data, or that a newer release wrote. */
function parseContents(schema: Schema, bytes: Buffer, name: string): Contents {
  const { since, manifest: stated } = object(JSON.parse(bytes.toString()));
  const manifest = parseManifest(Buffer.from(JSON.stringify(stated ?? null)), `in ${name}`);
  const stray = filesOf(manifest).find(({ key }) => !checkKey(key).startsWith(DATA));
  if (stray) throw new Refusal(`${name} names ${stray.key}, which is no data file.`);
  refuseNewerData(schema, manifest);
  return { since: Number(since), manifest: schema.parts.forTransfer(withoutConfidential(manifest)) };
}

/** Returns the keys of the files that the newest generation names, or that an earlier import brought. */
async function readStoredKeys({ bucket }: DatasetStore): Promise<Set<string>> {
  const newest = await readLatestManifest(bucket);
  const imported = await importedFiles(bucket);
  return new Set([...filesOf(newest), ...imported].map(({ key }) => key));
}

/** Returns, by key, the export's files that the store lacks. Refuses an incremental export that omits one of them. */
function filesToReceive({ since, manifest }: Contents, storedKeys: Set<string>, name: string): Map<string, FileRef> {
  const missing = filesOf(manifest).filter(({ key }) => !storedKeys.has(key));
  const byKey = new Map(missing.map((file) => [file.key, file]));
  if ([...byKey.values()].some(({ addedIn = Infinity }) => addedIn <= since))
    throw new Refusal(
      `${name} holds only what is new since generation ${since}, and this store has not imported that. Import the exports in order, or a whole one.`,
    );
  return byKey;
}

/** Stores the export's files that the bucket lacks. They change nothing until a generation names them. */
async function unpack(
  store: DatasetStore,
  name: string,
  progress: ReportProgress,
): Promise<Contents & Omit<Transferred, "generation">> {
  const storedKeys = await readStoredKeys(store);
  const handle = await open(name);
  const file = handle.createReadStream({ highWaterMark: 1 << 20 });
  const archive = extract();
  const received = { files: 0, bytes: 0 };
  let missing = new Map<string, FileRef>();
  let contents: Contents | undefined;
  file.on("error", (error) => archive.destroy(error)).pipe(archive);
  try {
    for await (const entry of archive) {
      const { name: key, size } = entry.header;
      const wanted = missing.get(key);
      if (!contents) {
        if (key !== CONTENTS || size > MAX_CONTENTS_BYTES) break;
        contents = parseContents(store.schema, await buffer(entry), name);
        missing = filesToReceive(contents, storedKeys, name);
      } else if (wanted) {
        await store.receive(wanted, entry as AsyncIterable<Buffer>, name);
        missing.delete(key);
        received.bytes += wanted.bytes;
        progress(++received.files, received.files + missing.size);
      } else entry.resume();
    }
  } catch (error) {
    if (namesItsCause(error)) throw error;
    throw new Refusal(`${name} is ${contents ? "cut short or damaged" : "not a Vulnlake export"}: ${messageOf(error)}`);
  } finally {
    file.destroy();
  }
  if (!contents) throw new Refusal(`${name} is not a Vulnlake export.`);
  if (missing.size > 0) throw new Refusal(`${name} is cut short: it lacks ${counted(missing.size, "file")}.`);
  return { ...contents, ...received };
}

/** Returns a checksum of the observations up to a generation, which does not depend on how they were compacted. */
function historyChecksum(store: DatasetStore, manifest: Manifest, upTo: number): Promise<string> {
  return withGeneration(store, { manifest, datasets: [OBSERVATIONS] }, ({ pathOf }) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const rows = tableQuery(OBSERVATIONS, segmentsOf(manifest, OBSERVATIONS.name), pathOf);
      const checksum = "concat(count(*), ' ', sum(hash(source, kind, id, generation, observed_at, hash)))";
      return JSON.stringify(await writer.query(`SELECT ${checksum} FROM (${rows}) WHERE generation <= ${upTo}`));
    }),
  );
}

/**
 * Refuses an export that does not continue the store's own history. Importing it would lose observations, and give
 * the cursors into the change log another meaning.
 */
async function refuseLossOfHistory(
  store: DatasetStore,
  base: Manifest,
  manifest: Manifest,
  name: string,
): Promise<void> {
  const upTo = lastObservedIn(base);
  if (upTo === 0) return;
  const storedChecksum = await historyChecksum(store, base, upTo);
  const exportedChecksum = await historyChecksum(store, manifest, upTo);
  if (storedChecksum === exportedChecksum && manifest.lastChange >= base.lastChange) return;
  throw new Refusal(
    `This store has observations that ${name} lacks: the export is older, or the store was filled from elsewhere. Import a newer export, or import into an empty store.`,
  );
}

/** Refuses an export that lacks some of what the store has backfilled. */
async function refuseLossOfArchives(
  store: DatasetStore,
  base: Manifest,
  manifest: Manifest,
  name: string,
): Promise<void> {
  const exportedKeys = new Set(filesOf(manifest).map(({ key }) => key));
  const lacking = (dataset: Dataset) => segmentsOf(base, dataset.name).filter(({ key }) => !exportedKeys.has(key));
  const series = store.schema.tables.filter(({ format, wholeFiles }) => format && wholeFiles);
  const lacksLabel = series.some((table) => {
    const labels = new Set(segmentsOf(manifest, table.name).map(({ label }) => label));
    return lacking(table).some(({ label }) => !labels.has(label));
  });
  // The exporting store may have merged the files, so their rows are compared.
  const rowsIn = async (segments: Segment[]): Promise<string> => {
    const paths = new Map(
      await mapConcurrently(segments, 4, async (file) => [file.key, await store.fetch(file)] as const),
    );
    return `SELECT commit_id, path FROM (${tableQuery(UPSTREAM_FILES, segments, ({ key }) => paths.get(key) ?? "")})`;
  };
  const lacksRows = async (): Promise<boolean> => {
    const lost = `${await rowsIn(lacking(UPSTREAM_FILES))} EXCEPT ${await rowsIn(segmentsOf(manifest, UPSTREAM_FILES.name))} LIMIT 1`;
    return DatasetWriter.with(store, { layer: 0 }, async (writer) => (await writer.query(lost)).length > 0);
  };
  if (lacksLabel || (lacking(UPSTREAM_FILES).length > 0 && (await lacksRows())))
    throw new Refusal(
      `This store has backfilled history that ${name} lacks. Backfill the exporting store too, or import into an empty store.`,
    );
}

/** Returns the manifest that follows `base`: the exported one, with the store's own confidential data. */
function nextManifest(exported: Manifest, base: Manifest): Manifest {
  const next = {
    ...structuredClone(withConfidentialFrom(exported, base)),
    // The export's rows carry its generation numbers, so the new number must not be lower.
    generation: Math.max(base.generation + 1, exported.generation),
  };
  // `addedIn` counts this store's generations, so the exporting store's values are replaced.
  const addedInByKey = new Map(filesOf(base).map(({ key, addedIn }) => [key, addedIn]));
  for (const file of filesOf(next)) file.addedIn = addedInByKey.get(file.key);
  return next;
}

/** Imports an export, unless it was imported before. If another publisher commits first, tries again on top of that. */
export async function importStore(store: DatasetStore, path: string, progress: ReportProgress): Promise<Imported> {
  const { manifest, files, bytes } = await unpack(store, path, progress);
  const id = `import-${manifest.generation}-${manifest.createdAt}`;
  const outcome = { files, bytes, exported: manifest.generation };
  for (;;) {
    const base = await readLatestManifest(store.bucket);
    if (base.batches.some((batch) => batch.id === id))
      return { ...outcome, generation: base.generation, published: false, changes: 0 };
    await refuseLossOfHistory(store, withoutConfidential(base), manifest, path);
    await refuseLossOfArchives(store, base, manifest, path);
    await keepImported(store.bucket, filesOf(manifest));
    const next = nextManifest(manifest, base);
    const final = finishManifest(store.schema, next, { id, snapshots: 0, changed: {} });
    const isCommitted = await commitManifest(store.bucket, final, base.generation + 1);
    if (isCommitted)
      return { ...outcome, generation: next.generation, published: true, changes: next.lastChange - base.lastChange };
  }
}
