import type { Manifest } from "../../buckets/manifest.js";
import { NotLoaded } from "../../domain/errors.js";
import { assessSource, type SourceCondition } from "../../domain/health.js";
import { isPresent } from "../../domain/lists.js";
import type { Coverage } from "../../domain/scan/result.js";
import { latest, MINUTE } from "../../domain/time.js";
import { recordKey } from "../../domain/wire-names.js";
import { sourceNamed, SOURCES } from "../../sources/registry.js";
import { quarantinedInPart } from "../records.js";
import { perSnapshot, type Snapshot } from "../snapshot.js";

/** A snapshot at a time. Facts come from the first; how far they can be trusted depends on the second. */
export interface View {
  snapshot: Snapshot;
  now: number;
}

export function assess(manifest: Manifest, source: string, now: number): SourceCondition {
  const state = manifest.sources[source] ?? { parts: {}, failure: null };
  const unreadableIn = (part: string): number => manifest.counts[quarantinedInPart(source, part)] ?? 0;
  return assessSource(state, sourceNamed(source).tolerance, now, unreadableIn);
}

/** Whether any part of a source had had a full copy by a time: by default, ever. */
export function wasLoaded(manifest: Manifest, source: string, time = "~"): boolean {
  return Object.values(manifest.sources[source]?.parts ?? {}).some(
    ({ firstLoadedAt }) => firstLoadedAt !== null && firstLoadedAt <= time,
  );
}

/** Remembers a value for a minute of a snapshot's life. */
export function perMinute<T>(make: (view: View) => T): (view: View) => T {
  const memory = perSnapshot((): { minute?: number; value?: T } => ({}));
  return (view) => {
    const last = memory(view.snapshot);
    const minute = Math.floor(view.now / MINUTE);
    if (last.minute !== minute) Object.assign(last, { minute, value: make(view) });
    return last.value as T;
  };
}

const assessed = perMinute(() => new Map<string, SourceCondition>());

/** `forge` data comes with OSV, and shares its condition. */
export function conditionOf(view: View, name: string): SourceCondition {
  const source = name === "forge" ? "osv" : name;
  const known = assessed(view);
  const condition = known.get(source) ?? assess(view.snapshot.manifest, source, view.now);
  known.set(source, condition);
  return condition;
}

export function coverageOf(view: View, sources: readonly string[]): Coverage {
  return Object.fromEntries(
    sources.map((source) => {
      const { state, dataAsOf, ageHours, reason } = conditionOf(view, source);
      return [recordKey(source), { state, dataAsOf, ageHours, reason }];
    }),
  );
}

/** Throws unless at least one of the sources has been loaded. */
export function requireLoaded(view: View, ...sources: string[]): void {
  if (sources.some((source) => conditionOf(view, source).loaded)) return;
  const failure = sources.map((source) => conditionOf(view, source)).find(({ state }) => state === "failing")?.reason;
  const what =
    sources.length === 1
      ? `The source ${sources.join()} has not been loaded yet`
      : "No vulnerability data has been loaded yet";
  throw new NotLoaded(`${what}, so this cannot be answered.${failure ? ` The last attempt failed: ${failure}` : ""}`);
}

export function lastCheckOf({ sources }: Manifest, source: string): string | null {
  return latest(Object.values(sources[source]?.parts ?? {}).map(({ checkedAt }) => checkedAt));
}

/** The upstream's own name for the release that is stored. */
export function releaseOf({ sources }: Manifest, source: string): string | null {
  return (
    Object.values(sources[source]?.parts ?? {})
      .map(({ release }) => release)
      .find(isPresent) ?? null
  );
}

/** The sources whose state says how sound the store is. */
export function expectedSources({ sources }: Manifest): string[] {
  return SOURCES.filter(({ name, optionalInMirror }) => !optionalInMirror || name in sources).map(({ name }) => name);
}
