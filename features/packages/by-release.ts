// Judges one version of a package that a person named, in each ecosystem and release that has records for it.
import { isPresent } from "../../domain/common/lists.js";
import { type Doubt, MATCH_STATUSES } from "../../domain/coverage/doubt.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import type { Query } from "../../domain/matching/ecosystems/identity.js";
import { queryOfName } from "../../domain/matching/ecosystems/query.js";
import type { Selection } from "../../domain/matching/selection.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { scanTargets } from "../scans/scan.js";
import { matchingPackages } from "../search/packages.js";
import type { ReadContext } from "../status/coverage.js";
import { lookUpByShortName, lookUpPackage, type PackageRequest, type PackageResult } from "./lookup.js";

export interface ReleaseVerdict {
  /** The ecosystem with its release, such as `Debian:11`. */
  where: string;
  name: string;
  /**
   * Whether it is shown in full: it is the only one, the version names its release, or it is an affected package of a
   * language's registry. A clean one among several is not, since the person may mean another.
   */
  isLikely: boolean;
  component: ScannedComponent;
  doubts: Doubt[];
}

/** Debian and Ubuntu mark an update to a release in its version. A later release may still carry that version. */
const UPDATED_RELEASE = /[+~]deb(\d+)u|ubuntu0\.(\d\d\.\d\d)/;

const isDistribution = (ecosystem: string): boolean => splitEcosystem(ecosystem).ecosystem.filedUnder !== undefined;

/**
 * Looks a name up without a version. Unless a registry has exactly that name, it is also taken as the end of a longer
 * one, so that `log4j-core` finds its Maven package.
 */
export function packagesMeant(context: ReadContext, { name, ecosystem }: PackageRequest): PackageResult[] {
  const exact = lookUpPackage(context, { name, ecosystem });
  if (exact.some((one) => one.hits.length > 0 && !isDistribution(one.ecosystem))) return exact;
  const longer = lookUpByShortName(context, { name, ecosystem });
  return longer.length > 0
    ? [...longer, ...exact.filter(({ selection, hits }) => !selection || hits.length > 0)]
    : exact;
}

/** Returns the releases in which a distribution's package has records, newest first. */
export function releasesOf({ ecosystem: { releases }, candidates }: Selection): string[] {
  if (!releases) return [];
  const streams = [...new Set(candidates.flatMap(({ entries }) => entries.map(({ stream }) => stream)))].filter(
    isPresent,
  );
  const numbers = streams.map((stream) => releases.ofStream(stream)).filter(isPresent);
  // A release that cannot be asked for by its number is asked for by its streams.
  const canAskByNumber = numbers.length > 0 && numbers.every((number) => releases.ofDistro(number) === number);
  return [...new Set(canAskByNumber ? numbers : streams)].sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
}

function judge(context: ReadContext, query: Query): Pick<ReleaseVerdict, "component" | "doubts">[] {
  const [{ name, version }] = query.names;
  const entry = { purl: null, name, version };
  const { components, doubts } = scanTargets(context, [
    { component: { ...entry, ref: null }, lookups: [{ ...entry, query }] },
  ]);
  return components.map((component) => ({ component, doubts }));
}

/** Returns the verdicts on a version, those that are likeliest to be meant first. They are judged as a scan judges. */
export function verdictsByRelease(
  context: ReadContext,
  { name: asked, ecosystem: askedIn, version }: PackageRequest & { version: string },
  packages: readonly PackageResult[],
): ReleaseVerdict[] {
  const hasRelease = askedIn !== undefined && splitEcosystem(askedIn).stream !== null;
  const all = [...packages, ...packagesOfSameFamily(context, asked, packages)];
  const verdicts = all.flatMap(({ selection, ecosystem }) => {
    if (!selection) return [];
    // A distribution's binary package keeps its name, so that it is resolved as in a scan.
    const name = selection.ecosystem.filedUnder ? asked : selection.name;
    const releases = hasRelease ? [] : releasesOf(selection);
    const inVersion = (selection.ecosystem.releases?.inVersion ?? UPDATED_RELEASE).exec(version)?.slice(1) ?? [];
    const places = releases.length > 0 ? releases.map((release) => `${ecosystem}:${release}`) : [askedIn ?? ecosystem];
    return places.flatMap((where, at) => {
      const isInVersion = inVersion.includes(releases[at] ?? "");
      return judge(context, queryOfName(where, name, version)).map((one) => ({ where, name, isInVersion, ...one }));
    });
  });
  const named = verdicts.find(({ isInVersion }) => isInVersion);
  const ecosystemOf = (where: string): string => splitEcosystem(where).ecosystem.name;
  const possible = verdicts.filter(({ where }) => !named || ecosystemOf(where) === ecosystemOf(named.where));
  const rankOf = ({ where, component }: ReleaseVerdict): number =>
    isDistribution(where) ? MATCH_STATUSES.length : MATCH_STATUSES.indexOf(component.status);
  return possible
    .map(({ isInVersion, ...one }) => {
      const isAffectedInRegistry = !isDistribution(one.where) && one.component.status === "affected";
      return { ...one, isLikely: possible.length === 1 || (named ? isInVersion : isAffectedInRegistry) };
    })
    .sort((a, b) => Number(b.isLikely) - Number(a.isLikely) || rankOf(a) - rankOf(b));
}

/** Returns the packages of the same families as some short names' matches, such as `log4j-core` beside `log4j`. */
function packagesOfSameFamily(context: ReadContext, asked: string, found: readonly PackageResult[]): PackageResult[] {
  const familyOf = (name: string): string => name.replace(/[:/][^:/]*$/, "");
  const families = found
    .filter(({ name }) => name !== asked && familyOf(name) !== name)
    .map(({ name }) => familyOf(name));
  if (families.length === 0) return [];
  return matchingPackages(context, asked)
    .filter(({ name }) => families.includes(familyOf(name)) && found.every((one) => one.name !== name))
    .flatMap(({ name, ecosystems: [ecosystem] }) => lookUpPackage(context, { name, ecosystem }));
}
