import type { Manifest } from "../../buckets/manifest.js";
import type { ExploitIndex } from "../../domain/exploits.js";
import { whyUnusable } from "../../domain/health.js";
import { isPresent, sum } from "../../domain/lists.js";
import { MINUTE } from "../../domain/time.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { SOURCES } from "../../sources/registry.js";
import { collectionOf, quarantinedInPart } from "../records.js";
import { assess, lastCheckOf, releaseOf } from "./coverage.js";

/** Each source's state, age, last error, counts and terms. Needs only the manifest. */
export function describeSources(manifest: Manifest, now: number) {
  return SOURCES.map(({ name, about, every }) => {
    const { parts: conditions, ...condition } = assess(manifest, name, now);
    const { parts = {}, failure = null } = manifest.sources[name] ?? {};
    const states = Object.values(parts);
    // For EPSS a stored record is a whole day, and for Nixpkgs a whole channel.
    const daily = name === "epss";
    const stored = manifest.counts[name] ?? 0;
    return {
      name,
      ...about,
      ...condition,
      origin: states[0]?.origin ?? null,
      release: releaseOf(manifest, name),
      checkedAt: lastCheckOf(manifest, name),
      everyMinutes: every / MINUTE,
      lastError: failure ?? states.map((state) => state.failure).find(isPresent) ?? null,
      records: !condition.loaded
        ? null
        : daily || name === "pkgset"
          ? sum(states.map(({ records }) => records))
          : stored,
      days: daily && condition.loaded ? stored : undefined,
      quarantined: manifest.counts[collectionOf(name, "quarantined")] ?? 0,
      parts: Object.entries(parts).map(([part, { loadedAt, records, checkedAt, failure: lastError }]) => ({
        name: part,
        ...(name === "exploits" && EXPLOIT_TERMS[part as ExploitIndex]),
        ...conditions[part],
        records: loadedAt === null ? null : records,
        checkedAt,
        lastError,
      })),
    };
  });
}

/** Says which parts of some sources have too many unreadable records to be relied on. */
export function unusableParts({ sources, counts }: Manifest, names: readonly string[]): string[] {
  return names.flatMap((source) =>
    Object.entries(sources[source]?.parts ?? {}).flatMap(([part, { loadedAt, records }]) => {
      const why = loadedAt === null ? null : whyUnusable(records, counts[quarantinedInPart(source, part)] ?? 0);
      return why === null ? [] : [`${source} ${part} is unusable: ${why}`];
    }),
  );
}
