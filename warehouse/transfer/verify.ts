import { readLatestManifest } from "../../buckets/generations/generations.js";
import { type FileRef, filesOf, type Manifest } from "../../buckets/generations/manifest.js";
import { digest } from "../../buckets/storage/digests.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { messageOf, NotLoaded } from "../../domain/common/errors.js";
import { mapConcurrently, sum } from "../../domain/common/lists.js";
import type { DatasetStore } from "../datasets/schema.js";
import { withEmptied, withPermanenceMarked } from "../datasets/upgrade.js";
import type { ReportProgress } from "../datasets/writer.js";
import { withGeneration } from "../generations/generation.js";
import { UPSTREAM_FILES, UPSTREAM_RECORDS } from "../ledger/archive.js";
import { OBSERVATIONS, RECORDS } from "../ledger/datasets.js";

const PARALLEL_FILES = 4;

/** Each table that names records by their hashes, with the pack that holds them. */
const TABLES_WITH_RECORDS = [
  [OBSERVATIONS, RECORDS],
  [UPSTREAM_FILES, UPSTREAM_RECORDS],
] as const;

export interface Problem {
  /** Whether permanent data is damaged, which only a back-up can restore. A rebuild repairs all other data. */
  permanent: boolean;
  message: string;
}

export interface Verification {
  generation: number;
  files: number;
  bytes: number;
  records: number;
  /** How many files of the local cache differed from an intact file in the bucket, and were fetched again. */
  mended: number;
  problems: Problem[];
}

/** Checks every file of the newest generation in the bucket, every record against its hash, and the change log. */
export async function verifyStore(store: DatasetStore, progress: ReportProgress): Promise<Verification> {
  const manifest = await readLatestManifest(store.bucket);
  if (manifest.generation === 0)
    throw new NotLoaded(`There is no store in ${store.bucket.location}, so there is nothing to verify.`);
  const files = filesOf(manifest);
  const permanent = withEmptied(withPermanenceMarked(store.schema, manifest), store.schema.derived);
  const permanentKeys = new Set(filesOf({ ...permanent, sources: {} }).map(({ key }) => key));
  const bytes = sum(files.map((file) => file.bytes));
  const result: Verification = {
    generation: manifest.generation,
    files: files.length,
    bytes,
    records: 0,
    mended: 0,
    problems: [],
  };
  let done = 0;
  await mapConcurrently(files, PARALLEL_FILES, async (file) => {
    const fault = await checkFile(file, await store.bucket.stream(file.key));
    if (fault) result.problems.push({ permanent: permanentKeys.has(file.key), message: `${file.key} ${fault}` });
    else if (await repairCachedCopy(store, file)) result.mended++;
    progress(++done, files.length);
  });
  if (result.problems.some((problem) => problem.permanent)) return result;
  const faults = await checkContents(store, permanent, result).catch((error: unknown) => [messageOf(error)]);
  result.problems.push(...faults.map((message) => ({ permanent: true, message })));
  return result;
}

/** Reads a file's content, and returns what is wrong with it as the end of a sentence, or null if it is intact. */
async function checkFile(file: FileRef, chunks: AsyncIterable<Buffer> | null): Promise<string | null> {
  if (!chunks) return "is missing";
  const found = await digest(chunks);
  if (found.bytes !== file.bytes) return `has ${found.bytes} bytes instead of ${file.bytes}`;
  return found.sha256 === file.sha256 ? null : "does not match its SHA-256";
}

/** Fetches a file again if the local cache has a corrupt copy of it. Returns whether it did. */
async function repairCachedCopy(store: DatasetStore, file: FileRef): Promise<boolean> {
  const copy = await store.cache.stream(file.key);
  if (!copy || !(await checkFile(file, copy))) return false;
  await store.fetchChecked(file);
  return true;
}

/** Checks the records and the change log, and returns their faults. Counts the records in `result` as it goes. */
function checkContents(store: DatasetStore, manifest: Manifest, result: Verification): Promise<string[]> {
  return withGeneration(store, { manifest }, async (generation) => {
    const faults: string[] = [];
    for (const [table, pack] of TABLES_WITH_RECORDS) {
      const batches = (await generation.database()).stream<[string]>(
        `SELECT DISTINCT hash FROM ${table.name} WHERE hash IS NOT NULL`,
      );
      for await (const rows of batches) {
        for (const [hash] of rows) {
          const record = generation.pack(pack).get(hash);
          if (!record) faults.push(`the record ${hash} is missing`);
          else if (sha256(record) !== hash) faults.push(`the record ${hash} does not match its hash`);
          result.records++;
        }
      }
    }
    const [log] = await generation.query<{ gapless: boolean }>(
      "SELECT count(*) = $1 AND count(DISTINCT seq) = $1 AND coalesce(max(seq), 0) = $1 AS gapless FROM changes",
      [manifest.lastChange],
    );
    if (!log?.gapless) faults.push(`the change log does not run from 1 to ${manifest.lastChange}`);
    return faults;
  });
}
