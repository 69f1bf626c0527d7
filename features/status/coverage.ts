// Says how far each source can be relied on, and refuses an answer whose sources have not been loaded.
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

/** What an answer is read from. The facts come from the generation, and the time decides how stale they are. */
export interface ReadContext {
  generation: Generation;
  now: number;
}

/** Works out a source's condition at a time, from the manifest alone. */
export function assess(manifest: Manifest, source: string, now: number): SourceCondition {
  const state = manifest.sources[source] ?? { parts: {}, failure: null };
  const unreadableIn = (part: string): number => manifest.counts[quarantinedInPart(source, part)] ?? 0;
  return assessSource(state, sourceNamed(source).tolerance, now, unreadableIn);
}

/** Sorts after every ISO timestamp. */
const END_OF_TIME = "~";

/** Whether any part of a source had been loaded in full by a time, or ever if no time is given. */
export function wasLoaded(manifest: Manifest, source: string, time = END_OF_TIME): boolean {
  return Object.values(manifest.sources[source]?.parts ?? {}).some(
    ({ firstLoadedAt }) => firstLoadedAt !== null && firstLoadedAt <= time,
  );
}

/** Caches a function's result for each generation, until the minute changes. */
export function perMinute<T>(make: (context: ReadContext) => T): (context: ReadContext) => T {
  const cache = perGeneration((): { minute?: number; value?: T } => ({}));
  return (context) => {
    const last = cache(context.generation);
    const minute = Math.floor(context.now / MINUTE);
    if (last.minute !== minute) Object.assign(last, { minute, value: make(context) });
    return last.value as T;
  };
}

const conditionCache = perMinute(() => new Map<string, SourceCondition>());

/**
 * Returns the condition of a source or provider. GitHub's advisories (`forge`) come with OSV, and share its condition.
 */
export function sourceCondition(context: ReadContext, name: string): SourceCondition {
  const source = sourceOfProvider(name);
  const cache = conditionCache(context);
  const condition = cache.get(source) ?? assess(context.generation.manifest, source, context.now);
  cache.set(source, condition);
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

/** Returns the sources of advisories that an answer about packages draws on. A vendor's counts once it is loaded. */
export function advisorySourcesIn(manifest: Manifest): string[] {
  const inUse = listedSources(manifest).filter(({ name, vendor }) => !vendor || wasLoaded(manifest, name));
  return inUse.flatMap(({ name, claims }) => (claims?.advisory ? name : []));
}

export function lastCheckedAt({ sources }: Manifest, source: string): string | null {
  return latest(Object.values(sources[source]?.parts ?? {}).map(({ checkedAt }) => checkedAt));
}

/** Returns the upstream's own name for the release that is stored. */
export function storedRelease({ sources }: Manifest, source: string): string | null {
  const parts = Object.values(sources[source]?.parts ?? {});
  return parts.map(({ release }) => release).find(isPresent) ?? null;
}

/**
 * Returns the sources that decide whether the store is healthy. One that a mirror may lack counts only once the store
 * has it.
 */
export function expectedSources({ sources }: Manifest): string[] {
  return SOURCES.filter(({ name, optionalInMirror }) => !optionalInMirror || name in sources).map(({ name }) => name);
}

/** Whether a source is healthy, or lacks only what the operator has left out. */
export function isAsChosen(context: ReadContext, source: string): boolean {
  const { manifest } = context.generation;
  const { state } = sourceCondition(context, source);
  if (state === "partial") return !hasWaitingParts(manifest, source);
  return state === "ok" || manifest.sources[source]?.leftOut === true;
}

/** Whether some parts of a source wait for a later wave of its first load. */
export function hasWaitingParts({ sources }: Manifest, source: string): boolean {
  return Object.values(sources[source]?.parts ?? {}).some(({ skipped }) => skipped === "waiting");
}
