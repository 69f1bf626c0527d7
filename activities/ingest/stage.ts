import { latestGeneration } from "../../buckets/generations.js";
import { ON_DEMAND, type IngestRequest } from "../../domain/ingest.js";
import { sortedSet } from "../../domain/lists.js";
import { DAY, iso, latest } from "../../domain/time.js";
import { BadDownload } from "../../sources/errors.js";
import { sourceNamed } from "../../sources/registry.js";
import type { Outcome, PlannedPart } from "../../sources/source.js";
import type { StagedRead } from "../../warehouse/derive/batch.js";
import { Output } from "../../warehouse/derive/output.js";
import { cursorHash } from "../../warehouse/derive/source-state.js";
import { trackerIssues } from "../../warehouse/issues.js";
import { ISSUE_INDEX, RECORDS, TIMELINES, type PackDefinition } from "../../warehouse/packs.js";
import { currentRecord } from "../../warehouse/records.js";
import { Snapshot } from "../../warehouse/snapshot.js";
import type { JobContext } from "../context.js";
import { cursorOf, sourceContext } from "./context.js";
import { Stager } from "./stager.js";

/** Null when the mirror lacks the source. */
export async function planSource(
  { store, access, signal }: JobContext,
  request: IngestRequest,
  name: string,
): Promise<PlannedPart[] | null> {
  if (request.only !== undefined && request.origin.mirror === null) return [{ part: ON_DEMAND, job: {} }];
  const manifest = await latestGeneration(store.bucket);
  const cursor = (part: string): object | null => cursorOf(manifest, request, name, part);
  const reading = async <T>(packs: PackDefinition[], work: (snapshot: Snapshot) => T): Promise<T> =>
    (await Snapshot.open(store, manifest, packs)).use(work);
  const stored = {
    parts: Object.keys(manifest.sources[name]?.parts ?? {}),
    fromThisOrigin: (part: string) => cursorOf(manifest, { ...request, full: false }, name, part) !== null,
    record: (source: string, id: string) =>
      reading([RECORDS, TIMELINES], (snapshot) => currentRecord(snapshot, source, id)),
    trackedPackages: () =>
      reading([ISSUE_INDEX], (snapshot) =>
        sortedSet(trackerIssues(snapshot).flatMap(({ state, packages }) => (state === "open" ? packages : []))),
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
  return (await Snapshot.latest(store, [TIMELINES])).use((snapshot) =>
    Output.with(store, 0, async (output) => {
      const state = snapshot.manifest.sources[name]?.parts[part];
      const { allowShrink = false, full = false } = request;
      const intake = new Stager({ source, state, snapshot, output, allowShrink, full, progress });
      const cursor = cursorOf(snapshot.manifest, request, name, part);
      const context = { ...sourceContext(request, name, access, signal), cursor, intake, scratch: output.scratch };
      if (part === ON_DEMAND) await source.readOne?.(request.only ?? "", context);
      const outcome: Outcome<object> = part === ON_DEMAND ? { cursor: {} } : await source.read(job, context);
      checkRelease(outcome.releasedAt ?? null, allowShrink ? null : (state?.newestAt ?? null));
      const staged = await intake.finish();
      return {
        ...staged,
        copy:
          staged.copy ??
          (outcome.whole
            ? { records: (snapshot.manifest.counts[name] ?? 0) + staged.counts.sightings, inventory: null, cutAt: null }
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
