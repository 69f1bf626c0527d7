// Adds to each package's fixes the lowest version that is clear of everything known, since a fix can have flaws of its own.
import { LRUCache } from "lru-cache";
import type { AffectedPackage } from "../../../domain/cve/affected.js";
import { queryOfOsvName } from "../../../domain/matching/ecosystems/query.js";
import { select } from "../../../domain/matching/selection.js";
import { clearVersionFinder } from "../../../domain/matching/upgrades/fixes.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { currentAdvisoryIndex } from "../../packages/advisory-index.js";

export interface AdvisedPackage extends AffectedPackage {
  /** For each of `fixedVersions`, the lowest version from it on that no known advisory affects, or null. */
  lowestClearVersions?: (string | null)[];
}

// A popular package is named by hundreds of CVEs, mostly with the same few fixes.
const known = perGeneration(() => new LRUCache<string, (string | null)[]>({ max: 50_000 }));

function lowestClearVersions(
  generation: Generation,
  ecosystem: string,
  { name, fixedVersions }: AffectedPackage,
): (string | null)[] {
  const key = [ecosystem, name, ...fixedVersions].join(" ");
  const remembered = known(generation).get(key);
  if (remembered) return remembered;
  const { value: selection } = select(currentAdvisoryIndex(generation), queryOfOsvName(ecosystem, name, null));
  const versions = fixedVersions.map(selection ? clearVersionFinder(selection) : () => null);
  known(generation).set(key, versions);
  return versions;
}

/** A product in no ecosystem gains nothing, because no list of all its flaws exists. */
export function withAdvice(generation: Generation, packages: readonly AffectedPackage[]): AdvisedPackage[] {
  return packages.map((one) =>
    one.ecosystem === null || one.fixedVersions.length === 0
      ? one
      : { ...one, lowestClearVersions: lowestClearVersions(generation, one.ecosystem, one) },
  );
}

/** What to upgrade to where that is not simply a fix: `2.17.1`, or `none known`. Null where every fix is clear. */
export function clearVersionsText({ fixedVersions, lowestClearVersions: clear }: AdvisedPackage): string | null {
  if (!clear || clear.every((version, at) => version === fixedVersions[at])) return null;
  return [...new Set(clear.filter((version) => version !== null))].join(", ") || "none known";
}
