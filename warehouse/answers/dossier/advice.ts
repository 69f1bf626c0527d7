// Adds to each package's fixes the lowest version that is clear of everything known, since a fix can have flaws of its own.
import { LRUCache } from "lru-cache";
import type { AffectedPackage } from "../../../domain/cve/affected.js";
import { clearVersionFinder } from "../../../domain/packages/fixes.js";
import { queryOfOsvName } from "../../../domain/packages/query.js";
import { select } from "../../../domain/packages/selection.js";
import { perSnapshot, type Snapshot } from "../../snapshot.js";
import { currentCatalogue } from "../catalogue.js";

export interface AdvisedPackage extends AffectedPackage {
  /** For each of `fixedVersions`, the lowest version from it on that no known advisory affects, or null. */
  lowestClearVersions?: (string | null)[];
}

// A popular package is named by hundreds of CVEs, mostly with the same few fixes.
const known = perSnapshot(() => new LRUCache<string, (string | null)[]>({ max: 50_000 }));

function lowestClearVersions(
  snapshot: Snapshot,
  ecosystem: string,
  { name, fixedVersions }: AffectedPackage,
): (string | null)[] {
  const key = [ecosystem, name, ...fixedVersions].join(" ");
  const remembered = known(snapshot).get(key);
  if (remembered) return remembered;
  const { value: selection } = select(currentCatalogue(snapshot), queryOfOsvName(ecosystem, name, null));
  const versions = fixedVersions.map(selection ? clearVersionFinder(selection) : () => null);
  known(snapshot).set(key, versions);
  return versions;
}

/** A product in no ecosystem gains nothing, because no list of all its flaws exists. */
export function withAdvice(snapshot: Snapshot, packages: readonly AffectedPackage[]): AdvisedPackage[] {
  return packages.map((one) =>
    one.ecosystem === null || one.fixedVersions.length === 0
      ? one
      : { ...one, lowestClearVersions: lowestClearVersions(snapshot, one.ecosystem, one) },
  );
}

/** What to upgrade to where that is not simply a fix: `2.17.1`, or `none known`. Null where every fix is clear. */
export function clearVersionsText({ fixedVersions, lowestClearVersions: clear }: AdvisedPackage): string | null {
  if (!clear || clear.every((version, at) => version === fixedVersions[at])) return null;
  return [...new Set(clear.filter((version) => version !== null))].join(", ") || "none known";
}
