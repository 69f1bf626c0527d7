import type { Manifest } from "../../buckets/generations/manifest.js";
import type { ExploitIndex } from "../../domain/claims/exploits.js";
import { isPresent, sum } from "../../domain/common/lists.js";
import { MINUTE } from "../../domain/common/time.js";
import { unusableReason } from "../../domain/coverage/health.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { collectionName, quarantinedInPart } from "../../warehouse/ledger/address.js";
import { assess, lastCheckedAt, listedSources, storedRelease } from "./coverage.js";

/** Describes each source: its state, age, last error, counts and licence. Only the manifest is needed. */
export function describeSources(manifest: Manifest, now: number) {
  return listedSources(manifest).map(({ name, about, every }) => {
    const { parts: conditions, ...condition } = assess(manifest, name, now);
    const { parts = {}, failure = null } = manifest.sources[name] ?? {};
    const states = Object.values(parts);
    const stored = manifest.counts[name] ?? 0;
    // For EPSS a stored record is a whole day, and for Nixpkgs a whole channel, so the parts' own counts are shown.
    const storesWholeFiles = name === "epss" || name === "pkgset";
    const recordCount = storesWholeFiles ? sum(states.map(({ records }) => records)) : stored;
    return {
      name,
      ...about,
      ...condition,
      origin: states[0]?.origin ?? null,
      release: storedRelease(manifest, name),
      checkedAt: lastCheckedAt(manifest, name),
      everyMinutes: every / MINUTE,
      lastError: failure ?? states.map((state) => state.failure).find(isPresent) ?? null,
      records: condition.loaded ? recordCount : null,
      days: name === "epss" && condition.loaded ? stored : undefined,
      quarantined: manifest.counts[collectionName(name, "quarantined")] ?? 0,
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
      const why = loadedAt === null ? null : unusableReason(records, counts[quarantinedInPart(source, part)] ?? 0);
      return why === null ? [] : [`${source} ${part} is unusable: ${why}`];
    }),
  );
}
