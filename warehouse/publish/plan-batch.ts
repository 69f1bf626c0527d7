// Works out the next manifest for a batch of staged reads.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { STAGED_FILE_USABLE } from "../../buckets/maintenance/clean-up.js";
import { Refusal } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import { withNewFiles, withoutReplacedFiles } from "../datasets/files.js";
import type { Schema } from "../datasets/schema.js";
import { withCurrentParsers } from "../datasets/upgrade.js";
import { observationTime } from "../ledger/clock.js";
import { isOvertaken, nextSources } from "./source-state.js";
import type { Batch, PublishPlan, StagedRead, StagedSource } from "./work.js";

/** Throws if an archived mirror would be recorded before the store's newest observation. */
export function checkBackfill({ observedAt }: Manifest, asOf: string): void {
  if (observedAt === null || asOf >= observedAt) return;
  throw new Refusal(
    `--as-of ${asOf} is before the store's newest observation, ${observedAt}. Load archives oldest first, into a new store.`,
  );
}

/** Leaves out the parts that another ingest has moved since they were read, and names them as `source/part`. */
function withoutOvertakenParts(manifest: Manifest, batch: Batch): { sources: StagedSource[]; overtaken: string[] } {
  const overtaken: string[] = [];
  const sources = batch.sources.map((staged) => {
    const states = manifest.sources[staged.source]?.parts;
    const lost = staged.parts.filter(({ part, read }) => read !== undefined && isOvertaken(states?.[part], read));
    overtaken.push(...lost.map(({ part }) => `${staged.source}/${part}`));
    return { ...staged, parts: staged.parts.filter((part) => !lost.includes(part)) };
  });
  return { sources, overtaken };
}

type PartRead = StagedRead & { source: string; part: string };

/** Throws for a read so old that clean-up may have removed its files. */
function checkAge({ source, stagedAt }: PartRead): void {
  if (stagedAt < iso(Date.now() - STAGED_FILE_USABLE))
    throw new Refusal(`${source} was staged at ${stagedAt}, more than 24 hours ago. Ingest it again.`);
}

/** Names the parts that are loaded for the first time into a store that has other data, as `source/part`. */
function addedParts(before: Manifest, after: Manifest["sources"]): string[] {
  if (before.observedAt === null) return [];
  return Object.entries(after).flatMap(([source, { parts }]) => {
    const wasLoaded = (part: string): boolean => Boolean(before.sources[source]?.parts[part]?.firstLoadedAt);
    const added = Object.entries(parts).filter(
      ([part, { firstLoadedAt }]) => firstLoadedAt !== null && !wasLoaded(part),
    );
    return added.map(([part]) => `${source}/${part}`);
  });
}

export function planBatch(schema: Schema, next: Manifest, batch: Batch): PublishPlan {
  if (batch.backfilled) checkBackfill(next, batch.time);
  const { sources, overtaken } = withoutOvertakenParts(next, batch);
  const reads = sources.flatMap(({ source, parts }) =>
    parts.flatMap(({ part, read }): PartRead[] => (read ? [{ source, part, ...read }] : [])),
  );
  reads.forEach(checkAge);

  const moment = observationTime(next, batch.time, batch.backfilled);
  const moved = {
    ...withCurrentParsers(next),
    sample: next.sample || batch.sample,
    sources: nextSources(next.sources, { ...batch, sources, observedAt: moment.timestamp }),
  };
  const stagedFiles = reads.flatMap(({ additions }) => additions);
  const pending = {
    id: batch.id,
    rebuild: false,
    manifest: withoutReplacedFiles(schema, withNewFiles(schema, moved, stagedFiles)),
    moment,
    addedParts: addedParts(next, moved.sources),
    slices: reads.flatMap(({ source, part, copy, sightings }) =>
      sightings ? [{ source, part, cutAt: copy?.cutAt ?? null, sightings }] : [],
    ),
    overtaken,
  };
  const records = sum(reads.map(({ counts }) => counts.sightings));
  return { pending, records, bytes: sum(reads.map(({ counts }) => counts.bytes ?? 0)) };
}
