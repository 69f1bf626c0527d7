// The stored advisories as the matcher sees them today.
import { LRUCache } from "lru-cache";
import type { Manifest, PartState } from "../../buckets/generations/manifest.js";
import { sortedSet, sum } from "../../domain/common/lists.js";
import { doubt, type Doubt } from "../../domain/coverage/doubt.js";
import { type Skipped, SKIPPED_REASONS, unusableReason } from "../../domain/coverage/health.js";
import type { AdvisoryIndex } from "../../domain/matching/advisory-index.js";
import { binaryKey, type BinaryOrigin } from "../../domain/matching/ecosystems/binaries.js";
import {
  type Ecosystem,
  feedOf,
  knownEcosystem,
  packageKey,
  splitEcosystem,
  splitPackageKey,
} from "../../domain/matching/ecosystems/ecosystems.js";
import type { CveFacts, FactsOfCves } from "../../domain/matching/findings.js";
import { type PackageAdvisory } from "../../domain/matching/package-advisory.js";
import { SOURCES } from "../../sources/registry.js";
import { readConfidentialLinks, readLinks, readPublicLinks } from "../../warehouse/datasets/links.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { quarantinedInPart } from "../../warehouse/ledger/address.js";
import { observedBy } from "../../warehouse/ledger/clock.js";
import { readSnapshots } from "../cves/stored/snapshots.js";
import { readEpss } from "../exploitation/epss.js";
import { wasLoaded } from "../status/coverage.js";
import { ADVISORY_SOURCES, readPackageLists, unreadableAdvisories } from "./stored/read.js";
import { unreadableKevEntries } from "./unreadable.js";

export type StoredAdvisoryIndex = AdvisoryIndex & FactsOfCves;

const CACHED_CHARACTERS = 48 << 20;

type EcosystemPart = PartState & { source: string; part: string };

/** Returns the parts that have an ecosystem's records, each under its name. OSV's come last, and so count first. */
function ecosystemParts({ sources }: Manifest): [ecosystem: string, EcosystemPart][] {
  const partsOf = (source: string): EcosystemPart[] =>
    Object.entries(sources[source]?.parts ?? {}).map(([part, state]) => ({ ...state, source, part }));
  const ofVendors = SOURCES.flatMap(({ name, vendor }) =>
    (vendor?.ecosystems ?? []).flatMap((ecosystem) =>
      partsOf(name).map((part): [string, EcosystemPart] => [ecosystem, part]),
    ),
  );
  const ofOsv = SOURCES.filter(({ partsAreEcosystems }) => partsAreEcosystems)
    .flatMap(({ name }) => partsOf(name))
    .filter(({ part }) => !part.startsWith("["))
    .map((part): [string, EcosystemPart] => [splitEcosystem(part.part).ecosystem.name, part]);
  return [...ofVendors, ...ofOsv];
}

/** The parts that have had a full copy, by ecosystem. A record from another ecosystem's zip loads nothing. */
export const loadedParts = perGeneration(
  ({ manifest }) => new Map(ecosystemParts(manifest).filter(([, { loadedAt }]) => loadedAt !== null)),
);

/** Returns the part that has an ecosystem's records, if it was loaded. */
export function loadedPartOf(generation: Generation, ecosystemName: string) {
  return loadedParts(generation).get(feedOf(ecosystemName));
}

/** The ecosystems that the upstream has and that were never loaded, each with why. */
export const skippedEcosystems = perGeneration(({ manifest }) => {
  const skippedParts = ecosystemParts(manifest).flatMap(([name, { loadedAt, skipped }]): [string, Skipped][] =>
    skipped && loadedAt === null ? [[name, skipped]] : [],
  );
  return new Map(skippedParts);
});

/** The names of the ecosystems that confidential advisories are about. Those alone do not make an ecosystem loaded. */
const confidentialEcosystems = perGeneration((generation) =>
  ADVISORY_SOURCES.flatMap((source) => readConfidentialLinks(generation, "ecosystems", source)),
);

export function loadedEcosystems(generation: Generation): Ecosystem[] {
  return [...loadedParts(generation).keys()].sort().map((name) => splitEcosystem(name).ecosystem);
}

/** Returns every ecosystem in which a look-up can find something. */
export function ecosystemsWithAdvisories(generation: Generation): Ecosystem[] {
  const names = sortedSet([...loadedParts(generation).keys(), ...confidentialEcosystems(generation)]);
  return names.map((name) => splitEcosystem(name).ecosystem);
}

function remembered<T extends object>(make: (key: string) => T): (key: string) => T {
  const cache = new LRUCache<string, T>({ max: 100_000, memoMethod: (key) => make(key) });
  return (key) => cache.memo(key);
}

// Parsed entries are kept, because their compiled ranges hang on them.
export const everyAdvisory = perGeneration((generation) => {
  const cache = new LRUCache<string, PackageAdvisory[]>({ maxSize: CACHED_CHARACTERS });
  return (key: string): PackageAdvisory[] => {
    const known = cache.get(key);
    if (known) return known;
    const lists = readPackageLists(generation, key);
    const advisories = lists.flatMap((list) => list.advisories);
    cache.set(key, advisories, { size: sum(lists.map(({ characters }) => characters)) + key.length + 100 });
    return advisories;
  };
});

/** Returns what the store had observed about a CVE by a time, or by now. */
export function observedFacts(generation: Generation, id: string, time?: string): Omit<CveFacts, "epss"> {
  const kevKnown = wasLoaded(generation.manifest, "kev", time);
  const history = readSnapshots(generation, id);
  const known = time === undefined ? history.at(-1) : history.findLast(observedBy(generation.manifest, time));
  const { severity = "unknown", cvssScore = null, kevListed = false } = known ?? {};
  // A catalogue that is no longer followed still proves that a CVE is in it, and no longer that one is not.
  const isAbandoned = time === undefined && generation.manifest.sources.kev?.leftOut === true;
  const canTellKev = kevKnown && (kevListed || !(isAbandoned || unreadableKevEntries(generation)(id)));
  return { severity, cvssScore, kev: canTellKev ? kevListed : null };
}

function doubtAboutEcosystem(generation: Generation, { name, mayHaveNoFeed }: Ecosystem): Doubt | null {
  const loaded = loadedPartOf(generation, name);
  if (!loaded && !knownEcosystem(name))
    return doubt("unsupported", `"${name.slice(0, 60)}" is not an ecosystem of OSV`);
  if (!loaded) {
    const skipped = skippedEcosystems(generation).get(feedOf(name));
    if (mayHaveNoFeed && !skipped) return doubt("unsupported", `no advisory data exists for ${name} packages`);
    return doubt(
      "not_loaded",
      `the ${name} advisories ${skipped ? `are ${SKIPPED_REASONS[skipped]}` : "have not been loaded"}`,
    );
  }
  const unusable = unusableReason(
    loaded.records,
    generation.manifest.counts[quarantinedInPart(loaded.source, loaded.part)] ?? 0,
  );
  return unusable === null ? null : doubt("unusable", `the ${name} feed is unusable: ${unusable}`);
}

export const currentAdvisoryIndex = perGeneration((generation): StoredAdvisoryIndex => {
  const kevKnown = wasLoaded(generation.manifest, "kev");
  // A release that only a confidential advisory names must not pass for one that the ecosystem's feed covers.
  const streams = remembered((name) =>
    (loadedPartOf(generation, name) ? readPublicLinks : readLinks)(generation, "streams", name),
  );
  const capitals = remembered((key) => readLinks(generation, "capitals", key));
  const shortNames = remembered((name) => readLinks(generation, "short", name).map(splitPackageKey));
  const unreadableFor = (key: string): string[] => unreadableAdvisories(generation, "package", key).map(({ id }) => id);
  return {
    kevKnown,
    factsOf: remembered((id) => ({ ...observedFacts(generation, id), epss: readEpss(generation, id)?.epss ?? null })),
    doubtAbout: (ecosystem) => doubtAboutEcosystem(generation, ecosystem),
    hasAdvisoriesFor: ({ name }) =>
      loadedPartOf(generation, name) !== undefined || confidentialEcosystems(generation).includes(name),
    streamsOf: ({ name }) => streams(name),
    advisoriesOf: (key) => everyAdvisory(generation)(key).filter(({ withdrawn }) => withdrawn === null),
    isFiledUnder: (key) => everyAdvisory(generation)(key).length > 0 || unreadableFor(key).length > 0,
    unreadableFor,
    capitalisedNames: (ecosystem, name) => capitals(packageKey(ecosystem, name).toLowerCase()),
    namesEndingIn: (ecosystem, name) =>
      shortNames(name).flatMap((key) => (key.ecosystem === ecosystem.name ? [key.name] : [])),
    originsOfBinary: (ecosystem, name) =>
      readLinks(generation, "binary", binaryKey(ecosystem, name)).map((link) => JSON.parse(link) as BinaryOrigin),
  };
});
