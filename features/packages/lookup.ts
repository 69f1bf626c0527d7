// A package by name, in one ecosystem or in all.
import { severityOfRating } from "../../domain/claims/severity.js";
import { BadInput, NotLoaded } from "../../domain/common/errors.js";
import { compareText } from "../../domain/common/lists.js";
import { distinctDoubts, doubt, type Doubt, type Known, matchStatus } from "../../domain/coverage/doubt.js";
import { ECOSYSTEMS, shortName, splitEcosystem, splitPackageKey } from "../../domain/matching/ecosystems/ecosystems.js";
import type { Query } from "../../domain/matching/ecosystems/identity.js";
import { queryOfName } from "../../domain/matching/ecosystems/query.js";
import { type Finding, findingsOf } from "../../domain/matching/findings.js";
import { doubtsOfMatch, everyHit, type Hit, match } from "../../domain/matching/matcher.js";
import type { PackageAdvisory } from "../../domain/matching/package-advisory.js";
import { select, type Selection } from "../../domain/matching/selection.js";
import { clearVersionFinder } from "../../domain/matching/upgrades/fixes.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import { perGeneration } from "../../warehouse/generations/generation.js";
import { type ReadContext, requireAdvisories } from "../status/coverage.js";
import {
  currentAdvisoryIndex,
  ecosystemsWithAdvisories,
  loadedEcosystems,
  loadedParts,
  skippedEcosystems,
} from "./advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "./coverage.js";

export interface PackageRequest {
  name: string;
  ecosystem?: string;
  version?: string;
}

export interface PackageResult {
  ecosystem: string;
  name: string;
  /** Null where nothing could be looked up. */
  selection: Selection | null;
  /** With a version, the advisories that hold it. Without, all. */
  hits: Hit[];
  /** The vendor's statements that some of those do not apply. */
  overruling?: Hit[];
  undecided: PackageAdvisory[];
  doubts: Doubt[];
  /** The lowest version that no known advisory affects: after the one asked about, or else from a fix on. */
  lowestClearFrom: (fixedIn: string | null) => string | null;
}

export function resolveQuery(context: ReadContext, query: Query): PackageResult {
  const { value: selection, doubts } = select(currentAdvisoryIndex(context.generation), query);
  const [{ name, version }] = query.names;
  const result = { ecosystem: query.ecosystem.name, name, selection, hits: [], undecided: [], doubts };
  if (!selection) return { ...result, lowestClearFrom: () => null };
  const clearFrom = clearVersionFinder(selection);
  if (version === null) return { ...result, hits: everyHit(selection), lowestClearFrom: clearFrom };
  const matches = match(selection, selection.version);
  return {
    ...result,
    hits: matches.hits,
    overruling: matches.overruling,
    undecided: matches.undecided.map(({ advisory }) => advisory),
    doubts: [...doubts, ...doubtsOfMatch(selection, matches)],
    lowestClearFrom: () => clearFrom(selection.version),
  };
}

/** Looks a name up in each loaded ecosystem that has records under it, even if they cannot be read. */
function lookUpEverywhere(context: ReadContext, { name, version }: PackageRequest): PackageResult[] {
  const index = currentAdvisoryIndex(context.generation);
  const hasRecords = ({ value: selection, doubts }: Known<Selection | null>): boolean =>
    Boolean(selection?.candidates.length) || doubts.some(({ kind }) => kind === "quarantined");
  const filed = ecosystemsWithAdvisories(context.generation).filter((one) =>
    hasRecords(select(index, queryOfName(one.name, name, null))),
  );
  const results = filed.map((one) => resolveQuery(context, queryOfName(one.name, name, version ?? null)));
  // A feed that is unusable, left out or still on its way may have records under any name.
  const skipped = [...skippedEcosystems(context.generation).keys()].map((one) => splitEcosystem(one).ecosystem);
  const unusable = [...loadedEcosystems(context.generation), ...skipped]
    .filter((one) => !filed.some((other) => other.name === one.name))
    .flatMap((one) => {
      const aboutData = index.doubtAbout(one);
      const empty = { selection: null, hits: [], undecided: [], lowestClearFrom: () => null };
      return aboutData ? [{ ecosystem: one.name, name, ...empty, doubts: [aboutData] }] : [];
    });
  return [...results, ...unusable];
}

/** Looks a name up in the ecosystem asked for, or else in all. Throws where that one ecosystem cannot be asked. */
export function lookUpPackage(context: ReadContext, request: PackageRequest): PackageResult[] {
  requireAdvisories(context);
  const { name, ecosystem, version } = request;
  if (ecosystem === undefined) return lookUpEverywhere(context, request);
  const result = resolveQuery(context, queryOfName(ecosystem, name, version ?? null));
  const obstacle = result.selection ? undefined : result.doubts.at(-1);
  if (!obstacle) return [result];
  const message = `This cannot be checked: ${obstacle.reason}.`;
  throw obstacle.kind === "not_loaded" ? new NotLoaded(message) : new BadInput("unsupported", message);
}

/** The packages whose full name ends in this one, such as `org.apache.logging.log4j:log4j-core` for `log4j-core`. */
export function lookUpByShortName(context: ReadContext, { name, ecosystem, version }: PackageRequest): PackageResult[] {
  if (/[:/]/.test(name)) return [];
  const only = ecosystem === undefined ? undefined : splitEcosystem(ecosystem).ecosystem.name;
  return readLinks(context.generation, "short", shortName(name))
    .map(splitPackageKey)
    .filter((key) => only === undefined || only === key.ecosystem)
    .map((key) => resolveQuery(context, { ...queryOfName(key.ecosystem, key.name, version ?? null), naming: "exact" }));
}

export function findingsIn(
  context: ReadContext,
  { selection, hits, overruling = [], lowestClearFrom }: PackageResult,
): Finding[] {
  return selection
    ? findingsOf(
        hits.length > 0 ? [...hits, ...overruling] : [],
        selection.ecosystem,
        currentAdvisoryIndex(context.generation),
        lowestClearFrom,
      )
    : [];
}

export function vulnerabilityView({ advisory, range, fixedIn, rating }: Hit, { lowestClearFrom }: PackageResult) {
  const { id, modified, published, title, severity, cvssScore, aliases, cves, malicious } = advisory;
  return {
    id,
    modified,
    published,
    summary: title ?? undefined,
    severity: rating === undefined ? severity : severityOfRating(rating),
    distributionRating: rating,
    cvssScore,
    aliases,
    cves,
    malicious,
    affectedVersions: range,
    fixedIn,
    lowestClearVersion: lowestClearFrom(fixedIn),
  };
}

export function newestFirst(a: Hit, b: Hit): number {
  return (
    compareText(b.advisory.published ?? "", a.advisory.published ?? "") || compareText(a.advisory.id, b.advisory.id)
  );
}

/** A look-up in every ecosystem says which of the supported ones it had to leave out. */
function doubtOnUnloadedEcosystems({ generation }: ReadContext): Doubt[] {
  const withOwnFeed = ECOSYSTEMS.filter(({ purls, feed, mayHaveNoFeed }) => purls && !feed && !mayHaveNoFeed);
  const supported = withOwnFeed.map(({ name }) => name);
  const existing = new Set([...supported, ...skippedEcosystems(generation).keys()]);
  const unloaded = [...existing].filter((name) => !loadedParts(generation).has(name));
  return unloaded.length > 0
    ? [doubt("not_loaded", `these ecosystems have not been loaded: ${unloaded.join(", ")}`)]
    : [];
}

/** What every answer by name says about itself: its status, and the doubts on each package and on the whole. */
export function verdictOn(context: ReadContext, request: PackageRequest, results: readonly PackageResult[]) {
  const asked =
    request.ecosystem === undefined
      ? loadedEcosystems(context.generation)
      : [splitEcosystem(request.ecosystem).ecosystem];
  const coverage = packageCoverage(
    context,
    asked.map(({ name }) => name),
  );
  const unloaded = request.ecosystem === undefined ? doubtOnUnloadedEcosystems(context) : [];
  return {
    status: matchStatus({
      value: results.flatMap(({ hits }) => hits),
      doubts: results.flatMap(({ doubts }) => doubts),
    }),
    notChecked: results.flatMap(({ ecosystem, name, doubts }) =>
      distinctDoubts(doubts).map(({ kind, reason }) => ({ ecosystem, name, reason, reasonKind: kind })),
    ),
    doubts: [...unloaded, ...doubtsOnEcosystems(context.generation, coverage)],
    coverage,
  };
}

const PACKAGE_NAMES =
  "SELECT ecosystem, list(DISTINCT package) AS names FROM advisory_packages GROUP BY ecosystem ORDER BY ecosystem";

const namesOf = perGeneration((): { rows?: { ecosystem: string; names: string[] }[] } => ({}));

export async function packageIndex(context: ReadContext) {
  requireAdvisories(context);
  const rows = (namesOf(context.generation).rows ??= await context.generation.query(PACKAGE_NAMES));
  const packages = [...new Set(rows.flatMap(({ names }) => names))].sort();
  const ecosystems = Object.fromEntries(rows.map(({ ecosystem, names }) => [ecosystem, names.length]));
  return { count: packages.length, packages, ecosystems, coverage: packageCoverage(context, Object.keys(ecosystems)) };
}
