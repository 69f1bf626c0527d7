import type { Manifest } from "../../buckets/manifest.js";
import { isPresent, sum } from "../../domain/lists.js";
import { latest, MINUTE } from "../../domain/time.js";
import { SOURCES } from "../../sources/registry.js";
import { collectionOf } from "../records.js";
import { assess } from "./coverage.js";

/** Each source's state, age, last error, counts and terms. Needs only the manifest. */
export function describeSources(manifest: Manifest, now: number) {
  return SOURCES.map(({ name, about, every }) => {
    const { parts: conditions, ...condition } = assess(manifest, name, now);
    const { parts = {}, failure = null } = manifest.sources[name] ?? {};
    const states = Object.values(parts);
    // For EPSS a stored record is a whole day.
    const daily = name === "epss";
    const stored = manifest.counts[name] ?? 0;
    return {
      name,
      ...about,
      ...condition,
      origin: states[0]?.origin ?? null,
      release: states.map(({ release }) => release).find(isPresent) ?? null,
      checkedAt: latest(states.map(({ checkedAt }) => checkedAt)),
      everyMinutes: every / MINUTE,
      lastError: failure ?? states.map((state) => state.failure).find(isPresent) ?? null,
      records: !condition.loaded ? null : daily ? sum(states.map(({ records }) => records)) : stored,
      days: daily && condition.loaded ? stored : undefined,
      quarantined: manifest.counts[collectionOf(name, "quarantined")] ?? 0,
      parts: Object.entries(parts).map(([part, { loadedAt, records, checkedAt, failure: lastError }]) => ({
        name: part,
        ...conditions[part],
        records: loadedAt === null ? null : records,
        checkedAt,
        lastError,
      })),
    };
  });
}
