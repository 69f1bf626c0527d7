// Finds, for each fixed version of a package, the lowest version from it on that no known advisory affects. A fix can
// have flaws of its own.
import { LRUCache } from "lru-cache";
import type { AffectedPackage } from "../../../domain/cve/affected.js";
import { queryOfFiledName } from "../../../domain/matching/ecosystems/query.js";
import { select } from "../../../domain/matching/selection.js";
import { clearVersionFinder } from "../../../domain/matching/upgrades/fixes.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { currentAdvisoryIndex } from "../../packages/advisory-index.js";
import { packageKey } from "../../../domain/matching/ecosystems/ecosystems.js";
import type { Query } from "../../../domain/matching/ecosystems/identity.js";
import { PACKAGES } from "../../packages/stored/datasets.js";
import { countIfPaged } from "../../packages/stored/package-lists.js";

export interface AdvisedPackage extends AffectedPackage {
  /** For each of `fixedVersions`, the lowest version from it on that no known advisory affects, or null. */
  lowestClearVersions?: (string | null)[];
}

// A popular package is named by hundreds of CVEs, mostly with the same few fixes.
const cache = perGeneration(() => new LRUCache<string, Pick<AdvisedPackage, "lowestClearVersions">>({ max: 50_000 }));

/** A kernel's flaw names dozens of packages with thousands of advisories each, which would take seconds to go through. */
const MAX_ADVISORIES = 1000;

function findClearVersions(generation: Generation, query: Query, fixedVersions: string[]): (string | null)[] {
  const { value: selection } = select(currentAdvisoryIndex(generation), query);
  return fixedVersions.map(selection ? clearVersionFinder(selection) : () => null);
}

function adviceOn(generation: Generation, ecosystem: string, { name, fixedVersions }: AffectedPackage) {
  const key = [ecosystem, name, ...fixedVersions].join(" ");
  const cached = cache(generation).get(key);
  if (cached) return cached;
  const query = queryOfFiledName(ecosystem, name, null);
  const pack = generation.pack(PACKAGES);
  const isTooLong =
    query.ecosystem.filedUnder && countIfPaged(pack, packageKey(query.ecosystem, name)) > MAX_ADVISORIES;
  const advice = isTooLong ? {} : { lowestClearVersions: findClearVersions(generation, query, fixedVersions) };
  cache(generation).set(key, advice);
  return advice;
}

/**
 * Adds `lowestClearVersions` to packages. A product in no ecosystem gets none, since no list of all its flaws exists.
 * Nor does a distribution's package with very many advisories.
 */
export function withAdvice(generation: Generation, packages: readonly AffectedPackage[]): AdvisedPackage[] {
  return packages.map((affected) =>
    affected.ecosystem === null || affected.fixedVersions.length === 0
      ? affected
      : { ...affected, ...adviceOn(generation, affected.ecosystem, affected) },
  );
}

/**
 * Says what to upgrade to if a fix is itself affected: `2.17.1`, or `none known`. Returns null if every fix is clear.
 */
export function clearVersionsText({ fixedVersions, lowestClearVersions: clear }: AdvisedPackage): string | null {
  if (!clear || clear.every((version, at) => version === fixedVersions[at])) return null;
  return [...new Set(clear.filter((version) => version !== null))].join(", ") || "none known";
}
