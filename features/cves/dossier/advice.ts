// Finds, for each fixed version of a package, the lowest version from it on that no known advisory affects. A fix can
// have flaws of its own.
import { LRUCache } from "lru-cache";
import type { AffectedPackage } from "../../../domain/cve/affected.js";
import { queryOfFiledName } from "../../../domain/matching/ecosystems/query.js";
import { select, type Selection } from "../../../domain/matching/selection.js";
import { clearFixes, firstFrom, lowestClearVersion } from "../../../domain/matching/upgrades/fixes.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { currentAdvisoryIndex } from "../../packages/advisory-index.js";
import { packageKey } from "../../../domain/matching/ecosystems/ecosystems.js";
import { PACKAGES } from "../../packages/stored/datasets.js";
import { countIfPaged } from "../../packages/stored/package-lists.js";
import { memoize } from "../../../domain/matching/memoize.js";
import type { Bound } from "../../../domain/matching/ranges/bounds.js";

export interface AdvisedPackage extends AffectedPackage {
  /** For each of `fixedVersions`, the lowest version from it on that no known advisory affects, or null. */
  lowestClearVersions?: (string | null)[];
}

/** A kernel's flaw names dozens of packages with thousands of advisories each, which would take seconds to go through. */
const MAX_ADVISORIES = 1000;

type Advice = Pick<AdvisedPackage, "lowestClearVersions">;
type Adviser = (fixedVersions: string[]) => Advice;

/** Returns the function that advises on one package. It is kept for long, so it must not hold the package's advisories. */
function adviserFor(generation: Generation, ecosystemName: string, name: string): Adviser {
  const query = queryOfFiledName(ecosystemName, name, null);
  const { ecosystem } = query;
  const count = ecosystem.filedUnder ? countIfPaged(generation.pack(PACKAGES), packageKey(ecosystem, name)) : 0;
  if (count > MAX_ADVISORIES) return () => ({});

  const selectNow = (): Selection | null => select(currentAdvisoryIndex(generation), query).value;
  const clear = clearFixesIn(selectNow());
  if (clear) return (fixes) => ({ lowestClearVersions: fixes.map((fix) => firstFrom(clear, fix, ecosystem.scheme)) });

  const clearFrom = memoize((fix: string) => {
    const selection = selectNow();
    return selection && lowestClearVersion(selection, fix);
  });
  return (fixes) => ({ lowestClearVersions: fixes.map(clearFrom) });
}

const clearFixesIn = (selection: Selection | null): Bound[] | null => (selection ? clearFixes(selection) : []);

// A popular package is named by hundreds of CVEs.
const advisers = perGeneration(() => new LRUCache<string, Adviser>({ max: 50_000 }));

function adviceOn(generation: Generation, ecosystem: string, { name, fixedVersions }: AffectedPackage): Advice {
  const key = `${ecosystem} ${name}`;
  const adviser = advisers(generation).get(key) ?? adviserFor(generation, ecosystem, name);
  advisers(generation).set(key, adviser);
  return adviser(fixedVersions);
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
