// The stored advisories as the matcher sees them: today's, or those of a past time.
import { LRUCache } from "lru-cache";
import type { PartState } from "../../buckets/manifest.js";
import { doubt, type Doubt } from "../../domain/coverage/doubt.js";
import { whyUnusable } from "../../domain/health.js";
import { byPackage, type PackageAdvisory } from "../../domain/packages/affected.js";
import type { BinaryOrigin } from "../../domain/packages/binaries.js";
import type { Catalogue } from "../../domain/packages/catalogue.js";
import {
  type Ecosystem,
  knownEcosystem,
  packageKey,
  splitEcosystem,
  splitPackageKey,
} from "../../domain/packages/ecosystems.js";
import type { CveFacts, FactsOfCves } from "../../domain/packages/findings.js";
import { observedBy } from "../clock.js";
import { snapshotsOf } from "../cve-audit.js";
import { epssOf } from "../epss.js";
import { advisoryOf } from "../evidence.js";
import { isAdvisoryAddress, linksOf, unreadableAdvisories } from "../links.js";
import { PACKAGES } from "../packs.js";
import { quarantinedInPart, timelineOf } from "../records.js";
import { perSnapshot, type Snapshot } from "../snapshot.js";
import { wasLoaded } from "./coverage.js";
import { unreadableKevEntries } from "./unreadable.js";

export interface StoredCatalogue extends Catalogue, FactsOfCves {
  /** For a past time, how the advisories were chosen. */
  basis?: "observed" | "published_dates";
}

const CACHED_CHARACTERS = 48 << 20;

/** The parts of OSV that have had a full copy, by ecosystem. A record from another ecosystem's zip loads nothing. */
export const loadedParts = perSnapshot(({ manifest }) => {
  const parts = Object.entries(manifest.sources.osv?.parts ?? {}).filter(
    ([name, { loadedAt }]) => loadedAt !== null && !name.startsWith("["),
  );
  return new Map<string, PartState & { part: string }>(
    parts.map(([part, state]) => [splitEcosystem(part).ecosystem.name, { ...state, part }]),
  );
});

export function loadedEcosystems(snapshot: Snapshot): Ecosystem[] {
  return [...loadedParts(snapshot).keys()].sort().map((name) => splitEcosystem(name).ecosystem);
}

function remembered<T extends object>(make: (key: string) => T): (key: string) => T {
  const cache = new LRUCache<string, T>({ max: 100_000, memoMethod: (key) => make(key) });
  return (key) => cache.memo(key);
}

// Parsed entries are kept, because their compiled ranges hang on them.
const everyAdvisory = perSnapshot((snapshot) => {
  const cache = new LRUCache<string, PackageAdvisory[]>({ maxSize: CACHED_CHARACTERS });
  return (key: string): PackageAdvisory[] => {
    const known = cache.get(key);
    if (known) return known;
    const text = snapshot.pack(PACKAGES).text(key) ?? "[]";
    const advisories = JSON.parse(text) as PackageAdvisory[];
    cache.set(key, advisories, { size: text.length + key.length + 100 });
    return advisories;
  };
});

function factsAt(snapshot: Snapshot, id: string, kevKnown: boolean, time?: string): CveFacts {
  const history = snapshotsOf(snapshot, id);
  const known = time === undefined ? history.at(-1) : history.findLast(observedBy(snapshot.manifest, time));
  const { severity = "unknown", cvssScore = null, kevListed = false } = known ?? {};
  const canTellKev = kevKnown && (kevListed || !unreadableKevEntries(snapshot)(id));
  return { severity, cvssScore, kev: canTellKev ? kevListed : null, epss: epssOf(snapshot, id)?.epss ?? null };
}

function doubtAboutEcosystem(snapshot: Snapshot, { name }: Ecosystem): Doubt | null {
  const loaded = loadedParts(snapshot).get(name);
  if (!loaded && !knownEcosystem(name))
    return doubt("unsupported", `"${name.slice(0, 60)}" is not an ecosystem of OSV`);
  if (!loaded) return doubt("not_loaded", `the ${name} advisories have not been loaded`);
  const unusable = whyUnusable(loaded.records, snapshot.manifest.counts[quarantinedInPart("osv", loaded.part)] ?? 0);
  return unusable === null ? null : doubt("unusable", `the ${name} feed is unusable: ${unusable}`);
}

export const currentCatalogue = perSnapshot((snapshot): StoredCatalogue => {
  const kevKnown = wasLoaded(snapshot.manifest, "kev");
  const streams = remembered((name) => linksOf(snapshot, "streams", name));
  const capitals = remembered((key) => linksOf(snapshot, "capitals", key));
  const shortNames = remembered((name) => linksOf(snapshot, "short", name).map(splitPackageKey));
  const unreadableFor = (key: string): string[] => unreadableAdvisories(snapshot, "package", key);
  return {
    kevKnown,
    factsOf: remembered((id) => factsAt(snapshot, id, kevKnown)),
    doubtAbout: (ecosystem) => doubtAboutEcosystem(snapshot, ecosystem),
    streamsOf: ({ name }) => streams(name),
    advisoriesOf: (key) => everyAdvisory(snapshot)(key).filter(({ withdrawn }) => withdrawn === null),
    isFiledUnder: (key) => everyAdvisory(snapshot)(key).length > 0 || unreadableFor(key).length > 0,
    unreadableFor,
    capitalisedNames: (ecosystem, name) => capitals(packageKey(ecosystem, name).toLowerCase()),
    namesEndingIn: (ecosystem, name) =>
      shortNames(name).flatMap((key) => (key.ecosystem === ecosystem.name ? [key.name] : [])),
    originsOfBinary: (ecosystem, name) =>
      linksOf(snapshot, "binary", packageKey(ecosystem, name)).map((link) => JSON.parse(link) as BinaryOrigin),
  };
});

/** `observed` where every one of `ecosystems` that is loaded had been loaded by then. */
export function catalogueAt(snapshot: Snapshot, time: string, ecosystems: readonly Ecosystem[]): StoredCatalogue {
  const today = currentCatalogue(snapshot);
  const parts = ecosystems.flatMap(({ name }) => loadedParts(snapshot).get(name) ?? []);
  const reached = ({ firstLoadedAt }: PartState): boolean => firstLoadedAt !== null && firstLoadedAt <= time;
  if (parts.length === 0 || !parts.every(reached)) {
    const stoodThen = ({ published, modified, withdrawn }: PackageAdvisory): boolean =>
      (published ?? modified ?? "") <= time && (withdrawn === null || withdrawn > time);
    return {
      ...today,
      basis: "published_dates",
      advisoriesOf: (key) => everyAdvisory(snapshot)(key).filter(stoodThen),
    };
  }
  const kevKnown = wasLoaded(snapshot.manifest, "kev", time);
  const advisoriesOf = remembered((key) =>
    linksOf(snapshot, "package", key)
      .filter(isAdvisoryAddress)
      .flatMap((address) => {
        const hash = timelineOf(snapshot, address).findLast(observedBy(snapshot.manifest, time))?.hash;
        const about = hash ? byPackage(advisoryOf(snapshot, hash)).get(key) : undefined;
        return about?.withdrawn === null ? [about] : [];
      }),
  );
  return {
    ...today,
    basis: "observed",
    kevKnown,
    advisoriesOf,
    factsOf: remembered((id) => factsAt(snapshot, id, kevKnown, time)),
  };
}
