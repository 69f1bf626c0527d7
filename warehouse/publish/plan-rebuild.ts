// Works out the next manifest for a rebuild: of everything, or after an upgrade only of what that has outdated.
import { type Manifest, segmentsOf } from "../../buckets/generations/manifest.js";
import { digest } from "../../buckets/storage/digests.js";
import { sum } from "../../domain/common/lists.js";
import type { Dataset } from "../datasets/dataset.js";
import { withFollowersReset } from "../datasets/followers.js";
import type { DatasetStore, Schema } from "../datasets/schema.js";
import {
  outdatedDatasets,
  sourcesToReadAgain,
  withCurrentParsers,
  withDependents,
  withEmptied,
} from "../datasets/upgrade.js";
import { observationTime } from "../ledger/clock.js";
import { OBSERVATIONS, TIMELINES } from "../ledger/datasets.js";
import { type Builder, readsSource } from "./builder.js";
import { recoverQuarantined } from "./recover.js";
import type { PublishPlan, Rebuild } from "./work.js";

/** Forgets each inventory that is damaged. An inventory only saves work, and the part's next full copy makes another. */
async function withoutDamagedInventories({ bucket }: DatasetStore, manifest: Manifest): Promise<Manifest> {
  const sources = structuredClone(manifest.sources);
  for (const part of Object.values(sources).flatMap(({ parts }) => Object.values(parts))) {
    const stored = part.inventory && (await bucket.stream(part.inventory.key));
    const found = stored && (await digest(stored));
    if (found?.sha256 !== part.inventory?.sha256) part.inventory = null;
  }
  return { ...manifest, sources };
}

/** Returns what an upgrade must rebuild: the outdated datasets, those that a newer parser feeds, and their dependents. */
export function datasetsToUpgrade(schema: Schema, builders: readonly Builder[], manifest: Manifest): Dataset[] {
  const sources = sourcesToReadAgain(manifest);
  const reading = builders.filter((builder) => sources.some((source) => readsSource(builder, source)));
  return withDependents(schema, [...outdatedDatasets(schema, manifest), ...reading.map(({ dataset }) => dataset)]);
}

export async function planRebuild(
  store: DatasetStore,
  builders: readonly Builder[],
  next: Manifest,
  { id, time, onlyIfOutdated }: Rebuild,
): Promise<PublishPlan> {
  const { schema } = store;
  const moment = observationTime(next, time, false);

  const recovered = await recoverQuarantined(store, next, sourcesToReadAgain(next), moment);

  const unreadable = onlyIfOutdated ? outdatedDatasets(schema, next) : schema.derived;
  // New observations change the timelines, and so everything that is built from records.
  const changed = [
    ...unreadable,
    ...datasetsToUpgrade(schema, builders, next),
    ...(recovered === next ? [] : [TIMELINES]),
  ];
  const rebuilt = withDependents(schema, changed);
  const builtHere = rebuilt.filter(({ follower }) => follower === undefined);

  let manifest = withCurrentParsers(await withoutDamagedInventories(store, recovered));
  manifest = withFollowersReset(schema, withEmptied(manifest, builtHere), { rebuilt, unreadable });
  // The counts are taken again together with the timelines.
  if (rebuilt.includes(TIMELINES)) manifest = { ...manifest, counts: {} };

  const observations = schema.storedNames(manifest, OBSERVATIONS).flatMap((name) => segmentsOf(manifest, name));
  const only = builtHere.map(({ name }) => name);
  return {
    pending: { id, rebuild: true, only, manifest, moment, slices: [], overtaken: [] },
    records: builtHere.length === 0 ? 0 : sum(observations.map(({ rows }) => rows)),
  };
}
