// Makes an export's generation the store's next. Private state is outside generations, so it stays.
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { extract } from "tar-stream";
import { commitManifest, readLatestManifest } from "../../buckets/generations/generations.js";
import { importedFiles, keepImported } from "../../buckets/generations/imported.js";
import { type FileRef, filesOf, type Manifest, parseManifest, segmentsOf } from "../../buckets/generations/manifest.js";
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
import { OBSERVATIONS } from "../ledger/datasets.js";
import { lastObservedIn } from "../ledger/records.js";
import { finishManifest } from "../publish/commit.js";
import { tableQuery } from "../sql/views.js";
import { type Contents, CONTENTS, type Transferred } from "./export.js";

const MAX_CONTENTS_BYTES = 64 << 20;

export interface Imported extends Transferred {
  /** The exporting store's number for it, which the next `export --since` takes. */
  exported: number;
  published: boolean;
  changes: number;
}

function readContents(schema: Schema, bytes: Buffer, name: string): Contents {
  const { since, manifest: stated } = object(JSON.parse(bytes.toString()));
  const manifest = parseManifest(Buffer.from(JSON.stringify(stated ?? null)), `in ${name}`);
  const stray = filesOf(manifest).find(({ key }) => !checkKey(key).startsWith(DATA));
  if (stray) throw new Refusal(`${name} names ${stray.key}, which is no data file.`);
  refuseNewerData(schema, manifest);
  return { since: Number(since), manifest: schema.parts.forTransfer(withoutConfidential(manifest)) };
}

/** Stores the files that the bucket lacks. Until a generation names them, they change nothing. */
async function unpack(
  store: DatasetStore,
  name: string,
  progress: ReportProgress,
): Promise<Contents & Omit<Transferred, "generation">> {
  const held = new Set(
    [...filesOf(await readLatestManifest(store.bucket)), ...(await importedFiles(store.bucket))].map(({ key }) => key),
  );
  const [archive, file] = [extract(), (await open(name)).createReadStream({ highWaterMark: 1 << 20 })];
  const taken = { files: 0, bytes: 0 };
  const lacking = new Map<string, FileRef>();
  let contents: Contents | undefined;
  file.on("error", (error) => archive.destroy(error)).pipe(archive);
  try {
    for await (const entry of archive) {
      const { name: key, size } = entry.header;
      const wanted = lacking.get(key);
      if (!contents) {
        if (key !== CONTENTS || size > MAX_CONTENTS_BYTES) break;
        contents = readContents(store.schema, await buffer(entry), name);
        for (const one of filesOf(contents.manifest)) if (!held.has(one.key)) lacking.set(one.key, one);
        const { since } = contents;
        if ([...lacking.values()].some(({ addedIn = Infinity }) => addedIn <= since))
          throw new Refusal(
            `${name} holds only what is new since generation ${since}, and this store has not imported that. Import the exports in order, or a whole one.`,
          );
      } else if (wanted) {
        await store.receive(wanted, entry as AsyncIterable<Buffer>, name);
        lacking.delete(key);
        taken.bytes += wanted.bytes;
        progress(++taken.files, taken.files + lacking.size);
      } else entry.resume();
    }
  } catch (error) {
    if (namesItsCause(error)) throw error;
    throw new Refusal(`${name} is ${contents ? "cut short or damaged" : "not a Vulnlake export"}: ${messageOf(error)}`);
  } finally {
    file.destroy();
  }
  if (!contents) throw new Refusal(`${name} is not a Vulnlake export.`);
  if (lacking.size > 0) throw new Refusal(`${name} is cut short: it lacks ${counted(lacking.size, "file")}.`);
  return { ...contents, ...taken };
}

/** Returns a checksum of the observations up to a generation. It does not depend on how compaction has arranged them. */
function historyChecksum(store: DatasetStore, manifest: Manifest, upTo: number): Promise<string> {
  return withGeneration(store, { manifest, datasets: [OBSERVATIONS] }, ({ pathOf }) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const rows = tableQuery(OBSERVATIONS, segmentsOf(manifest, OBSERVATIONS.name), pathOf);
      const checksum = "concat(count(*), ' ', sum(hash(source, kind, id, generation, observed_at, hash)))";
      return JSON.stringify(await writer.query(`SELECT ${checksum} FROM (${rows}) WHERE generation <= ${upTo}`));
    }),
  );
}

/** The export must go on from what the store has, or history would be lost and change cursors would mean something else. */
async function refuseLoss(store: DatasetStore, base: Manifest, manifest: Manifest, name: string): Promise<void> {
  const upTo = lastObservedIn(base);
  if (upTo === 0) return;
  const continues = (await historyChecksum(store, base, upTo)) === (await historyChecksum(store, manifest, upTo));
  if (continues && manifest.lastChange >= base.lastChange) return;
  throw new Refusal(
    `This store has observations that ${name} lacks: the export is older, or the store was filled from elsewhere. Import a newer export, or import into an empty store.`,
  );
}

export async function importStore(store: DatasetStore, path: string, progress: ReportProgress): Promise<Imported> {
  const { manifest, files, bytes } = await unpack(store, path, progress);
  const id = `import-${manifest.generation}-${manifest.createdAt}`;
  const outcome = { files, bytes, exported: manifest.generation };
  for (;;) {
    const base = await readLatestManifest(store.bucket);
    if (base.batches.some((batch) => batch.id === id))
      return { ...outcome, generation: base.generation, published: false, changes: 0 };
    await refuseLoss(store, withoutConfidential(base), manifest, path);
    await keepImported(store.bucket, filesOf(manifest));
    // Never below the export's own number, which its rows carry.
    const next = {
      ...structuredClone(withConfidentialFrom(manifest, base)),
      generation: Math.max(base.generation + 1, manifest.generation),
    };
    const ages = new Map(filesOf(base).map(({ key, addedIn }) => [key, addedIn]));
    for (const file of filesOf(next)) file.addedIn = ages.get(file.key);
    if (
      !(await commitManifest(
        store.bucket,
        finishManifest(store.schema, next, { id, snapshots: 0, changed: {} }),
        base.generation + 1,
      ))
    )
      continue;

    return { ...outcome, generation: next.generation, published: true, changes: next.lastChange - base.lastChange };
  }
}
