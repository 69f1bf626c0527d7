import type { JobContext } from "../../activities/context.js";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { DAY, iso, latest } from "../../domain/common/time.js";
import { type IngestRequest, ON_DEMAND } from "../../domain/ingest/request.js";
import { BadDownload } from "../../sources/errors.js";
import { sourceNamed } from "../../sources/registry.js";
import type { PartOutcome, PlannedPart } from "../../sources/source.js";
import { DatasetWriter } from "../datasets/writer.js";
import { Generation } from "../generations/generation.js";
import { readCurrentRecord } from "../ledger/records.js";
import { ISSUE_INDEX, type PackDataset, RECORDS, TIMELINES } from "../packs.js";
import { cursorHash } from "../publish/source-state.js";
import type { StagedRead } from "../publish/work.js";
import { PartStager } from "./part-stager.js";
import { cursorOf, sourceContext } from "./source-context.js";

/** Null when the mirror lacks the source. */
export async function planSource(
  { store, access, signal }: JobContext,
  request: IngestRequest,
  name: string,
): Promise<PlannedPart[] | null> {
  if (request.only !== undefined && request.origin.mirror === null) return [{ part: ON_DEMAND, job: {} }];
  const manifest = await readLatestManifest(store.bucket);
  const cursor = (part: string): object | null => cursorOf(manifest, request, name, part);
  const reading = async <T>(packs: PackDataset[], work: (generation: Generation) => T): Promise<T> =>
    (await Generation.open(store, manifest, packs)).use(work);
  const stored = {
    parts: Object.keys(manifest.sources[name]?.parts ?? {}),
    fromThisOrigin: (part: string) => cursorOf(manifest, { ...request, full: false }, name, part) !== null,
    record: (source: string, id: string) =>
      reading([RECORDS, TIMELINES], (generation) => readCurrentRecord(generation, source, id)),
    valuesIn: (dataset: string) =>
      reading([ISSUE_INDEX], (generation) =>
        [...generation.pack({ ...ISSUE_INDEX, name: dataset }).entries()].map(([, value]): unknown =>
          JSON.parse(value.toString()),
        ),
      ),
  };
  const allowShrink = request.allowShrink ?? false;
  return sourceNamed(name).plan({ ...sourceContext(request, name, access, signal), cursor, allowShrink, stored });
}

/** An older release would take entries back, and one from the future would hide every later one. */
function checkRelease(releasedAt: string | null, held: string | null): void {
  if (releasedAt === null) return;
  if (releasedAt > iso(Date.now() + DAY))
    throw new BadDownload(`the release is dated ${releasedAt}, which is in the future`);
  if (releasedAt < (held ?? "")) {
    throw new BadDownload(
      `the release of ${releasedAt} is older than the stored one, of ${held ?? ""}. To go back to it, ingest with --allow-shrink`,
    );
  }
}

export async function stagePart(
  { store, access, progress, signal }: JobContext,
  request: IngestRequest,
  { source: name, part, job }: { source: string; part: string; job: object },
): Promise<StagedRead> {
  const source = sourceNamed(name);
  const stagedAt = iso(Date.now());
  return (await Generation.latest(store, [TIMELINES])).use((generation) =>
    DatasetWriter.with(store, 0, async (output) => {
      const state = generation.manifest.sources[name]?.parts[part];
      const { allowShrink = false, full = false } = request;
      const sink = new PartStager({ source, state, generation, writer: output, allowShrink, full, progress });
      const cursor = cursorOf(generation.manifest, request, name, part);
      const context = { ...sourceContext(request, name, access, signal), cursor, sink, scratch: output.scratch };
      if (part === ON_DEMAND) await source.readOne?.(request.only ?? "", context);
      const outcome: PartOutcome<object> = part === ON_DEMAND ? { cursor: {} } : await source.read(job, context);
      checkRelease(outcome.releasedAt ?? null, allowShrink ? null : (state?.newestAt ?? null));
      const staged = await sink.finish();
      return {
        ...staged,
        copy:
          staged.copy ??
          (outcome.whole
            ? {
                records: (generation.manifest.counts[name] ?? 0) + staged.counts.sightings,
                inventory: null,
                cutAt: null,
              }
            : null),
        stagedAt,
        from: cursorHash(state?.cursor),
        cursor: { ...outcome.cursor },
        newestAt: latest([staged.newestAt, outcome.releasedAt]),
        release: outcome.release ?? null,
        gone: outcome.gone,
      };
    }),
  );
}
