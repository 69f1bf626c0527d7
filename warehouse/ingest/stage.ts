// The two jobs of an ingest: finding which parts of a source need reading, and reading one part into staged files.
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { DAY, iso, latest } from "../../domain/common/time.js";
import { type IngestRequest, ON_DEMAND } from "../../domain/ingest/request.js";
import { BadDownload } from "../../sources/errors.js";
import { sourceNamed } from "../../sources/registry.js";
import type { PartContext, PartOutcome, PlanContext, PlannedPart, Source } from "../../sources/source.js";
import type { Access } from "../../sources/upstreams.js";
import { scopeOfSource } from "../datasets/confidential.js";
import type { DatasetStore } from "../datasets/schema.js";
import { DatasetWriter, type ReportProgress } from "../datasets/writer.js";
import { type Generation, withGeneration } from "../generations/generation.js";
import { LEDGER, TIMELINES } from "../ledger/datasets.js";
import { readCurrentRecord } from "../ledger/records.js";
import { cursorHash } from "../publish/source-state.js";
import type { StagedRead } from "../publish/work.js";
import { PartStager } from "./part-stager.js";
import { sourceContext, storedCursor } from "./source-context.js";
import { join } from "node:path";
import { sha256 } from "../../domain/common/canonical-json.js";
import { withKeptDownloads } from "../../sources/http/kept-downloads.js";
import { withSkippedParts } from "./skipped-parts.js";

export interface IngestContext {
  store: DatasetStore;
  access: Access;
  progress: ReportProgress;
  signal?: AbortSignal;
}

/** Returns what a source may ask about the store while it plans. */
function storedState(
  store: DatasetStore,
  manifest: Manifest,
  request: IngestRequest,
  source: string,
): PlanContext<object>["stored"] {
  return {
    parts: Object.keys(manifest.sources[source]?.parts ?? {}),
    fromThisOrigin: (part) => storedCursor(manifest, { ...request, full: false }, source, part) !== null,
    record: (other, id) =>
      withGeneration(store, { manifest, datasets: LEDGER }, (generation) => readCurrentRecord(generation, other, id)),
    valuesIn(name) {
      const pack = store.schema.find(name);
      if (pack?.kind !== "pack") throw new Error(`There is no pack ${name}.`);
      return withGeneration(store, { manifest, datasets: [pack] }, (generation) =>
        [...generation.pack(pack).entries()].map(([, value]): unknown => JSON.parse(value.toString())),
      );
    },
  };
}

/** Finds a source's parts, and which of them need reading. Returns null when there is nothing to read it from. */
export async function planSource(
  { store, access, signal }: IngestContext,
  request: IngestRequest,
  name: string,
): Promise<PlannedPart[] | null> {
  if (request.only !== undefined && request.origin.mirror === null) return [{ part: ON_DEMAND, job: {} }];
  const manifest = await readLatestManifest(store.bucket);
  const source = sourceNamed(name);
  const parts = await source.plan({
    ...sourceContext(request, name, access, { signal }),
    cursor: (part) => storedCursor(manifest, request, name, part),
    allowShrink: request.allowShrink ?? false,
    stored: storedState(store, manifest, request, name),
  });
  return parts && withSkippedParts(parts, source, request, manifest);
}

/** Throws for a release that is older than the stored one, or dated in the future, where it would hide all later ones. */
function checkRelease(releasedAt: string | null, held: string | null): void {
  if (releasedAt === null) return;
  if (releasedAt > iso(Date.now() + DAY))
    throw new BadDownload(`the release is dated ${releasedAt}, which is in the future`);
  if (held !== null && releasedAt < held) {
    throw new BadDownload(
      `the release of ${releasedAt} is older than the stored one, of ${held}. To go back to it, ingest with --allow-shrink`,
    );
  }
}

export interface PartToRead {
  source: string;
  part: string;
  job: object;
}

async function readPart(
  source: Source,
  { part, job }: PartToRead,
  request: IngestRequest,
  context: PartContext<object>,
): Promise<PartOutcome<object>> {
  if (part !== ON_DEMAND) return source.read(job, context);
  await source.readOne?.(request.only ?? "", context);
  return { cursor: {} };
}

/** What a read gives to the publish. With `failure`, the part was read only as far as it could be. */
export type StagedOutcome = StagedRead & { failure?: string };

async function stageWith(
  { access, progress, signal }: IngestContext,
  request: IngestRequest,
  toRead: PartToRead,
  { generation, writer, downloads }: { generation: Generation; writer: DatasetWriter; downloads: string },
): Promise<StagedOutcome> {
  const stagedAt = iso(Date.now());
  const source = sourceNamed(toRead.source);
  const { part } = toRead;
  const { manifest } = generation;
  const state = manifest.sources[source.name]?.parts[part];
  const { allowShrink = false, full = false } = request;

  const sink = new PartStager({ source, part, state, generation, writer, allowShrink, full, progress });
  try {
    const outcome = await readPart(source, toRead, request, {
      ...sourceContext(request, source.name, access, { signal, downloads }),
      cursor: storedCursor(manifest, request, source.name, part),
      sink,
      scratch: writer.scratch,
    });
    checkRelease(outcome.releasedAt ?? null, allowShrink ? null : (state?.newestAt ?? null));
    const staged = await sink.finish();

    // Updates that have covered everything count as a full copy, so that the part is loaded.
    const records = (manifest.counts[source.name] ?? 0) + staged.counts.sightings;
    const asFullCopy = outcome.whole ? { records, inventory: null, cutAt: null } : null;
    return {
      ...staged,
      copy: staged.copy ?? asFullCopy,
      stagedAt,
      from: cursorHash(state?.cursor),
      cursor: { ...outcome.cursor },
      newestAt: latest([staged.newestAt, outcome.releasedAt]),
      release: outcome.release ?? null,
      gone: outcome.gone,
      hasMore: outcome.hasMore,
      failure: outcome.failure,
    };
  } finally {
    sink.close();
  }
}

/** Reads one part, and stores what differs from the newest generation. Nothing changes until a publish takes it in. */
export function stagePart(context: IngestContext, request: IngestRequest, toRead: PartToRead): Promise<StagedOutcome> {
  const { store } = context;
  // Several single CVEs may be read at once, so each has a folder of its own.
  const folderName = sha256(`${toRead.source}/${toRead.part}/${request.only ?? ""}`).slice(0, 16);
  return withKeptDownloads(join(store.scratchRoot, `downloads-${folderName}`), (downloads) =>
    withGeneration(store, { datasets: [TIMELINES] }, (generation) =>
      DatasetWriter.with(store, { layer: 0, scope: scopeOfSource(toRead.source) }, (writer) =>
        stageWith(context, request, toRead, { generation, writer, downloads }),
      ),
    ),
  );
}
