// Judges one version of a package that a person named, in each ecosystem and release that has records for it.
import { isPresent } from "../../domain/common/lists.js";
import { type Doubt, MATCH_STATUSES, type MatchStatus } from "../../domain/coverage/doubt.js";
import { shortName, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import type { Query } from "../../domain/matching/ecosystems/identity.js";
import { queryOfName } from "../../domain/matching/ecosystems/query.js";
import type { Selection } from "../../domain/matching/selection.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { type VerdictInWords, verdictOfComponent } from "../scans/reports/verdicts.js";
import { scanTargets } from "../scans/scan.js";
import { matchingPackages } from "../search/packages.js";
import type { ReadContext } from "../status/coverage.js";
import { lookUpByShortName, lookUpPackage, type PackageRequest, type PackageResult } from "./lookup.js";

export interface ReleaseVerdict {
  /** The ecosystem with its release, such as `Debian:11`. */
  where: string;
  name: string;
  /** Whether it is known to be the one that is meant: it is the only one, or the version names its release. */
  isMeant: boolean;
  /** Whether its name is not the one that was asked for, and only resembles it. */
  isGuess: boolean;
  component: ScannedComponent;
  doubts: Doubt[];
}

/** Debian and Ubuntu mark an update to a release in its version. A later release may still carry that version. */
const UPDATED_RELEASE = /[+~]deb(\d+)u|ubuntu0\.(\d\d\.\d\d)/;

const MAX_SIMILAR = 10;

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
  const all = [...packages, ...similarPackages(context, asked, packages)];
  const verdicts = all.flatMap(({ selection, ecosystem }) => {
    if (!selection) return [];
    // A distribution's binary package keeps its name, so that it is resolved as in a scan.
    const name = selection.ecosystem.filedUnder ? asked : selection.name;
    const releases = hasRelease ? [] : releasesOf(selection);
    const inVersion = (selection.ecosystem.releases?.inVersion ?? UPDATED_RELEASE).exec(version)?.slice(1) ?? [];
    const places = releases.length > 0 ? releases.map((release) => `${ecosystem}:${release}`) : [askedIn ?? ecosystem];
    return places.flatMap((where, at) => {
      const isInVersion = inVersion.includes(releases[at] ?? "");
      const isGuess = !isSameName(selection, asked);
      return judge(context, queryOfName(where, name, version)).map((one) => ({
        where,
        name,
        isInVersion,
        isGuess,
        ...one,
      }));
    });
  });
  const named = verdicts.find(({ isInVersion }) => isInVersion);
  const ecosystemOf = (where: string): string => splitEcosystem(where).ecosystem.name;
  const possible = verdicts.filter(({ where }) => !named || ecosystemOf(where) === ecosystemOf(named.where));
  const rankOf = ({ where, component }: ReleaseVerdict): number =>
    isDistribution(where) ? MATCH_STATUSES.length : MATCH_STATUSES.indexOf(component.status);
  return possible
    .map(({ isInVersion, ...one }) => {
      // A guess that finds nothing proves nothing about the package that was meant.
      const isOnlyOne = possible.length === 1 && (!one.isGuess || one.component.status === "affected");
      return { ...one, isMeant: isInVersion || isOnlyOne };
    })
    .sort((a, b) => Number(b.isMeant) - Number(a.isMeant) || rankOf(a) - rankOf(b));
}

function isSameName({ ecosystem, name }: Selection, asked: string): boolean {
  const fold = ecosystem.fold ?? ((text: string) => text.toLowerCase());
  return ecosystem.filedUnder !== undefined || !/[:/]/.test(name) || /[:/]/.test(asked) || fold(name) === fold(asked);
}

/** Where a name had to be guessed, returns other packages that it may mean, such as `struts2-core` for `struts`. */
function similarPackages(context: ReadContext, asked: string, found: readonly PackageResult[]): PackageResult[] {
  const guessedIn = found.flatMap(({ selection, ecosystem }) =>
    selection && !isSameName(selection, asked) ? [ecosystem] : [],
  );
  if (guessedIn.length === 0) return [];
  return matchingPackages(context, asked)
    .filter(({ name }) => shortName(name).startsWith(asked.toLowerCase()) && found.every((one) => one.name !== name))
    .flatMap(({ name, ecosystems }) =>
      ecosystems.filter((one) => guessedIn.includes(one)).map((ecosystem) => ({ name, ecosystem })),
    )
    .slice(0, MAX_SIMILAR)
    .flatMap((request) => lookUpPackage(context, request));
}

/** Sums up the verdicts on several packages or releases, of which none is known to be the one that is meant. */
export function verdictOnAll(verdicts: readonly ReleaseVerdict[]): VerdictInWords {
  const count = (status: MatchStatus): number =>
    verdicts.filter(({ component }) => verdictOfComponent(component).status === status).length;
  if (count("affected") === verdicts.length)
    return { status: "affected", words: "Affected, whichever of these yours is." };
  const counts = [
    [count("affected"), "affected"],
    [count("no_match"), "with no known flaw"],
    [count("not_checked"), "could not be told"],
  ].filter(([number]) => number !== 0);
  const tally = counts.map((pair) => pair.join(" ")).join(", ");
  return { status: "not_checked", words: `It depends on which package yours is, if it is among these: ${tally}.` };
}

/** Tells whether a verdict is worth its list of findings: it is the one meant, or an affected one of a registry. */
export const isWorthDetail = ({ isMeant, where, component }: ReleaseVerdict): boolean =>
  isMeant || (!isDistribution(where) && component.status === "affected");
