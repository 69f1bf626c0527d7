// A package by name, in one ecosystem or in all.
import { BadInput, NotLoaded } from "../../domain/errors.js";
import { compareText } from "../../domain/lists.js";
import type { PackageAdvisory } from "../../domain/packages/affected.js";
import { knownEcosystem, shortName, splitEcosystem } from "../../domain/packages/ecosystems.js";
import { byUrgency, type Finding, findingOf, groupByAlias } from "../../domain/packages/findings.js";
import { type Hit, match, type Obstacle, select, type Selection } from "../../domain/packages/matcher.js";
import { type Query, queryOfName } from "../../domain/packages/query.js";
import { describeInterval, intervalsOf } from "../../domain/packages/ranges.js";
import { linksOf } from "../links.js";
import { perSnapshot } from "../snapshot.js";
import { currentCatalogue, loadedEcosystems } from "./catalogue.js";
import { requireLoaded, type View } from "./coverage.js";
import { packageCoverage } from "./package-coverage.js";

export interface PackageRequest {
  name: string;
  ecosystem?: string;
  version?: string;
}

export interface PackageResult {
  ecosystem: string;
  name: string;
  selection: Selection | null;
  /** With a version, those that hold it. Without, all. */
  hits: Hit[];
  undecided: PackageAdvisory[];
  reason: string | null;
}

/** Every range of each advisory, and its last fix. */
function everyHit({ candidates, ecosystem }: Selection): Hit[] {
  return candidates.map(({ advisory, entries }) => {
    const intervals = entries.flatMap((entry) => intervalsOf(entry, ecosystem.scheme));
    const range = [...new Set(intervals.map(describeInterval))].join(" || ") || "listed versions or commits";
    return { advisory, range, fixedIn: intervals.findLast(({ fixed }) => fixed)?.fixed?.text ?? null };
  });
}

export function resolveQuery(view: View, query: Query): PackageResult & { obstacle?: Obstacle } {
  const selection = select(currentCatalogue(view.snapshot), query);
  const about = { ecosystem: query.ecosystem.name, name: query.names[0].name };
  if ("reason" in selection)
    return { ...about, selection: null, hits: [], undecided: [], reason: selection.reason, obstacle: selection };
  if (selection.version === null)
    return { ...about, selection, hits: everyHit(selection), undecided: [], reason: null };
  const { hits, undecided, reason } = match(selection, selection.version);
  return { ...about, selection, hits, undecided: undecided.map(({ advisory }) => advisory), reason };
}

/** In the ecosystem asked for, else in each loaded one that has advisories under that name. */
export function lookUpPackage(view: View, { name, ecosystem, version }: PackageRequest): PackageResult[] {
  requireLoaded(view, "osv");
  if (ecosystem === undefined) {
    const filed = loadedEcosystems(view.snapshot).filter(
      (one) => resolveQuery(view, queryOfName(one.name, name, null)).hits.length > 0,
    );
    return filed.map((one) => resolveQuery(view, queryOfName(one.name, name, version ?? null)));
  }
  const query = queryOfName(ecosystem, name, version ?? null);
  const result = resolveQuery(view, query);
  const { obstacle } = result;
  if (!obstacle) return [result];
  const message = `This cannot be checked: ${obstacle.reason}.`;
  throw obstacle.kind === "not_loaded" && knownEcosystem(query.ecosystem.name)
    ? new NotLoaded(message)
    : new BadInput("unsupported", message);
}

/** The packages whose full name ends in this one, such as `org.apache.logging.log4j:log4j-core` for `log4j-core`. */
export function lookUpByShortName(view: View, { name, ecosystem, version }: PackageRequest): PackageResult[] {
  if (/[:/]/.test(name)) return [];
  const only = ecosystem === undefined ? undefined : splitEcosystem(ecosystem).ecosystem.name;
  return linksOf(view.snapshot, "short", shortName(name)).flatMap((key) => {
    const [within, full] = [key.slice(0, key.indexOf("/")), key.slice(key.indexOf("/") + 1)];
    return only === undefined || only === within
      ? [resolveQuery(view, queryOfName(within, full, version ?? null))]
      : [];
  });
}

export function findingsIn(view: View, { selection, hits }: Pick<PackageResult, "selection" | "hits">): Finding[] {
  const { factsOf, kevKnown } = currentCatalogue(view.snapshot);
  return groupByAlias(hits)
    .map((group) => findingOf(group, selection?.ecosystem.scheme, factsOf, kevKnown))
    .sort(byUrgency);
}

export function vulnerabilityView({ advisory, range, fixedIn }: Hit) {
  const { id, modified, published, title, severity, cvssScore, aliases, cves, malicious } = advisory;
  return {
    id,
    modified,
    published,
    summary: title ?? undefined,
    severity,
    cvssScore,
    aliases,
    cves,
    malicious,
    affectedVersions: range,
    fixedIn,
  };
}

export function newestFirst(a: Hit, b: Hit): number {
  return (
    compareText(b.advisory.published ?? "", a.advisory.published ?? "") || compareText(a.advisory.id, b.advisory.id)
  );
}

/** What every answer by name says about its own reach. */
export function verdictOn(view: View, request: PackageRequest, results: readonly PackageResult[]) {
  const notChecked = results.flatMap(({ ecosystem, name, reason }) =>
    reason === null ? [] : [{ ecosystem, name, reason }],
  );
  const status = results.some(({ hits }) => hits.length > 0)
    ? "affected"
    : notChecked.length > 0
      ? "not_checked"
      : "no_match";
  const asked =
    request.ecosystem === undefined ? loadedEcosystems(view.snapshot) : [splitEcosystem(request.ecosystem).ecosystem];
  return {
    status,
    notChecked,
    coverage: packageCoverage(
      view,
      asked.map(({ name }) => name),
    ),
  };
}

const PACKAGE_NAMES =
  "SELECT ecosystem, list(DISTINCT package) AS names FROM advisory_packages GROUP BY ecosystem ORDER BY ecosystem";

const namesOf = perSnapshot((): { rows?: { ecosystem: string; names: string[] }[] } => ({}));

export async function packageIndex(view: View) {
  requireLoaded(view, "osv");
  const rows = (namesOf(view.snapshot).rows ??= await (await view.snapshot.database()).rows(PACKAGE_NAMES));
  const packages = [...new Set(rows.flatMap(({ names }) => names))].sort();
  const ecosystems = Object.fromEntries(rows.map(({ ecosystem, names }) => [ecosystem, names.length]));
  return { count: packages.length, packages, ecosystems, coverage: packageCoverage(view, Object.keys(ecosystems)) };
}
