import type { Manifest } from "../../buckets/generations/manifest.js";
import { sourceOfProvider } from "../../domain/claims/providers.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { isPresent } from "../../domain/common/lists.js";
import { latest, MINUTE } from "../../domain/common/time.js";
import { assessSource, type SourceCondition } from "../../domain/coverage/health.js";
import type { Coverage } from "../../domain/scan/result.js";
import { sourceNamed, SOURCES, sourcesClaiming } from "../../sources/registry.js";
import type { Source } from "../../sources/source.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { quarantinedInPart } from "../../warehouse/ledger/address.js";
import { wireName } from "../wire/names.js";

/** A snapshot at a time. Facts come from the first; how far they can be trusted depends on the second. */
export interface ReadContext {
  generation: Generation;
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
export function perMinute<T>(make: (context: ReadContext) => T): (context: ReadContext) => T {
  const memory = perGeneration((): { minute?: number; value?: T } => ({}));
  return (context) => {
    const last = memory(context.generation);
    const minute = Math.floor(context.now / MINUTE);
    if (last.minute !== minute) Object.assign(last, { minute, value: make(context) });
    return last.value as T;
  };
}

const assessed = perMinute(() => new Map<string, SourceCondition>());

/** `forge` data comes with OSV, and shares its condition. */
export function sourceCondition(context: ReadContext, name: string): SourceCondition {
  const source = sourceOfProvider(name);
  const known = assessed(context);
  const condition = known.get(source) ?? assess(context.generation.manifest, source, context.now);
  known.set(source, condition);
  return condition;
}

export function describeCoverage(context: ReadContext, sources: readonly string[]): Coverage {
  return Object.fromEntries(
    sources.map((source) => {
      const { state, dataAsOf, ageHours, reason } = sourceCondition(context, source);
      return [wireName(source), { state, dataAsOf, ageHours, reason }];
    }),
  );
}

/** Throws unless at least one of the sources has been loaded. */
export function requireLoaded(context: ReadContext, ...sources: string[]): void {
  if (sources.some((source) => sourceCondition(context, source).loaded)) return;
  const failure = sources
    .map((source) => sourceCondition(context, source))
    .find(({ state }) => state === "failing")?.reason;
  const what =
    sources.length === 1
      ? `The source ${sources.join()} has not been loaded yet`
      : "No vulnerability data has been loaded yet";
  throw new NotLoaded(`${what}, so this cannot be answered.${failure ? ` The last attempt failed: ${failure}` : ""}`);
}

/** Throws unless some source of advisories has been loaded. */
export function requireAdvisories(context: ReadContext): void {
  const hasAny = sourcesClaiming("advisory").some(({ name }) => sourceCondition(context, name).loaded);
  if (!hasAny) requireLoaded(context, "osv");
}

/** Returns the sources that a store's status lists. A confidential one is listed only once it has been given. */
export function listedSources({ sources }: Manifest): Source[] {
  return SOURCES.filter(({ name, confidential }) => !confidential || name in sources);
}

/** Returns the sources of advisories that an answer about packages draws on. */
export function advisorySourcesIn(manifest: Manifest): string[] {
  return listedSources(manifest).flatMap(({ name, claims }) => (claims?.advisory ? name : []));
}

export function lastCheckedAt({ sources }: Manifest, source: string): string | null {
  return latest(Object.values(sources[source]?.parts ?? {}).map(({ checkedAt }) => checkedAt));
}

/** The upstream's own name for the release that is stored. */
export function storedRelease({ sources }: Manifest, source: string): string | null {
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
