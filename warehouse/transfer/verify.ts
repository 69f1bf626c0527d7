import { readLatestManifest } from "../../buckets/generations/generations.js";
import { type FileRef, filesOf, type Manifest } from "../../buckets/generations/manifest.js";
import { digest } from "../../buckets/storage/digests.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { messageOf, NotLoaded } from "../../domain/common/errors.js";
import { mapConcurrently, sum } from "../../domain/common/lists.js";
import type { DatasetStore } from "../datasets/schema.js";
import { withEmptied, withPermanenceMarked } from "../datasets/upgrade.js";
import type { ReportProgress } from "../datasets/writer.js";
import { Generation } from "../generations/generation.js";
import { RECORDS } from "../ledger/datasets.js";

export interface Problem {
  /** Only a back-up can restore permanent data. A rebuild mends the rest. */
  permanent: boolean;
  message: string;
}

export interface Verification {
  generation: number;
  files: number;
  bytes: number;
  records: number;
  /** Local copies that differed from a sound file in the bucket, and were fetched again. */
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
  await mapConcurrently(files, 4, async (file) => {
    const fault = await faultOf(await store.bucket.stream(file.key), file);
    if (fault) result.problems.push({ permanent: permanentKeys.has(file.key), message: `${file.key} ${fault}` });
    const copy = fault ? null : await store.cache.stream(file.key);
    if (copy && (await faultOf(copy, file))) {
      await store.fetchChecked(file);
      result.mended++;
    }
    progress(++done, files.length);
  });
  if (result.problems.some((problem) => problem.permanent)) return result;
  const faults = await contentFaults(store, permanent, result).catch((error: unknown) => [messageOf(error)]);
  result.problems.push(...faults.map((message) => ({ permanent: true, message })));
  return result;
}

async function faultOf(chunks: AsyncIterable<Buffer> | null, file: FileRef): Promise<string | null> {
  if (!chunks) return "is missing";
  const found = await digest(chunks);
  if (found.bytes !== file.bytes) return `has ${found.bytes} bytes instead of ${file.bytes}`;
  return found.sha256 === file.sha256 ? null : "does not match its SHA-256";
}

async function contentFaults(store: DatasetStore, manifest: Manifest, result: Verification): Promise<string[]> {
  return (await Generation.open(store, manifest)).use(async (generation) => {
    const faults: string[] = [];
    const database = await generation.database();
    for (const { hash } of await database.rows<{ hash: string }>(
      "SELECT DISTINCT hash FROM observations WHERE hash IS NOT NULL",
    )) {
      const record = generation.pack(RECORDS).get(hash);
      if (!record || sha256(record) !== hash)
        faults.push(`the record ${hash} ${record ? "does not match its hash" : "is missing"}`);
      result.records++;
    }
    const [log] = await database.rows<{ gapless: boolean }>(
      "SELECT count(*) = $1 AND count(DISTINCT seq) = $1 AND coalesce(max(seq), 0) = $1 AS gapless FROM changes",
      [manifest.lastChange],
    );
    return log?.gapless ? faults : [...faults, `the change log does not run from 1 to ${manifest.lastChange}`];
  });
}
