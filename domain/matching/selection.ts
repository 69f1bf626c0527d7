// Finds the advisories that are filed for a package in its release, whatever its version.
import { shorten } from "../common/text.js";
import { doubt, type Doubt, type Known } from "../coverage/doubt.js";
import type { AdvisoryIndex } from "./advisory-index.js";
import { architectureName, epochOf } from "./ecosystems/distributions.js";
import { type Ecosystem, packageKey } from "./ecosystems/ecosystems.js";
import type { Named, Query } from "./ecosystems/identity.js";
import { resolveNames } from "./ecosystems/names.js";
import { isExtendedSupport, recordedEpochs } from "./ecosystems/rpm.js";
import { type PackageAdvisory, type PackageEntry, mayAffect, uniqueKey } from "./package-advisory.js";
import { rpm } from "./versions/rpm.js";
import { countSteps } from "../common/work.js";

/** An advisory with only its entries for the release and architecture that were asked about. */
export interface Candidate {
  advisory: PackageAdvisory;
  entries: PackageEntry[];
  /**
   * The version to judge it at. It is set only when the advisory is filed under another of the package's names, such as
   * its source package, and that has a different version.
   */
  version?: string | null;
}

/** A package, with the advisories that may affect it. */
export interface Selection extends Named, Pick<Query, "distro" | "module"> {
  ecosystem: Ecosystem;
  /** The ecosystem with its release, such as `Debian:11`. */
  label: string;
  candidates: Candidate[];
  /** Red Hat's notices for the extended support of this major release. They count only for builds of their stream. */
  extendedSupport: Candidate[];
  /** The highest epoch that the version may have, where it states none and the records use several. */
  highestEpoch?: string;
}

interface Release {
  /** The streams that belong to the release, or null for all of the ecosystem's streams. */
  streams: string[] | null;
  label: string;
  /** Its number, where a release and not one exact stream was asked for. */
  number?: string;
}

/** Finds the streams of the release that a query asks about, or returns the doubt that says why it cannot. */
function resolveRelease(index: AdvisoryIndex, { ecosystem, stream, distro, names }: Query): Release | Doubt {
  const { name, releases } = ecosystem;
  const [{ version }] = names;
  const written = stream ?? distro ?? releases?.inVersion?.exec(version ?? "")?.[1] ?? null;
  if (!releases || written === null) {
    if (!releases?.required || version === null) return { streams: null, label: name };
    return doubt(
      "no_release",
      `${name} files its records by product and release, and none is given; add a distro qualifier`,
    );
  }
  const known = index.streamsOf(ecosystem);
  if (stream !== null && known.includes(stream)) return { streams: [stream], label: `${name}:${stream}` };
  // A stream of another product must not be mistaken for a release because it contains a number.
  const number = stream?.includes(":") ? releases.ofStream(stream) : releases.ofDistro(written);
  const streams = known.filter((candidate) => number !== null && releases.ofStream(candidate) === number);
  if (number === null || streams.length === 0)
    return doubt("unknown_release", `no ${name} advisory data exists for the release "${shorten(written, 60)}"`);
  return { streams, number, label: `${name}:${streams.length === 1 ? streams.join() : number}` };
}

interface Filed extends Named {
  advisories: readonly PackageAdvisory[];
}

/** A vendor may list the binaries of a module that it has fixed, and only the source package of one that it has not. */
function unfixedInOtherModules(ofSource: PackageEntry[], ofBinary: PackageEntry[]): PackageEntry[] {
  const isNamed = ({ modules }: PackageEntry): boolean =>
    ofBinary.some((other) => other.modules?.join() === modules?.join());
  return ofSource.filter((entry) => entry.fixState !== undefined && mayAffect(entry) && !isNamed(entry));
}

/**
 * Returns the advisories of all the names, each with the entries that `wanted` accepts. An advisory that is filed under
 * two of the names counts once.
 */
function candidatesAmong(filed: Filed[], main: Named, wanted: (entry: PackageEntry) => boolean): Candidate[] {
  const candidates = new Map<string, Candidate>();
  for (const { version, advisories } of filed) {
    countSteps(advisories.length);
    for (const advisory of advisories) {
      const entries = advisory.entries.filter(wanted);
      const earlier = candidates.get(uniqueKey(advisory));
      if (earlier) earlier.entries.push(...unfixedInOtherModules(entries, earlier.entries));
      if (entries.length === 0 || earlier) continue;
      candidates.set(
        uniqueKey(advisory),
        version === main.version ? { advisory, entries } : { advisory, entries, version },
      );
    }
  }
  return [...candidates.values()];
}

function hasNoEpoch(version: string | null | undefined): version is string {
  return !!version && epochOf(version) === undefined;
}

function epochsOf(candidates: Candidate[]): string[] {
  return recordedEpochs(candidates.flatMap(({ entries }) => entries));
}

function withLowestEpoch(version: string, [lowest = "0"]: string[]): string {
  return lowest === "0" ? version : `${lowest}:${version}`;
}

/** Gives an RPM version that states no epoch the one that its records use. Without it, every fix would seem newer. */
function withRecordedEpoch(selection: Selection): Selection {
  const { ecosystem, candidates, extendedSupport } = selection;
  if (ecosystem.scheme !== rpm) return selection;
  const all = [...candidates, ...extendedSupport];

  // The candidates that have a version of their own take their epoch from one another.
  const otherEpochs = epochsOf(all.filter(({ version }) => version !== undefined));
  const complete = (candidate: Candidate): Candidate =>
    hasNoEpoch(candidate.version)
      ? { ...candidate, version: withLowestEpoch(candidate.version, otherEpochs) }
      : candidate;
  const result = { ...selection, candidates: candidates.map(complete), extendedSupport: extendedSupport.map(complete) };
  if (!hasNoEpoch(selection.version)) return result;

  const epochs = epochsOf(all.filter(({ version }) => version === undefined));
  // Generators leave out an epoch of zero, so where records use zero, the version is taken as written.
  const isAmbiguous = epochs.length > 1 && epochs[0] !== "0";
  return {
    ...result,
    version: withLowestEpoch(selection.version, epochs),
    highestEpoch: isAmbiguous ? epochs.at(-1) : undefined,
  };
}

/** Returns a doubt about the first record that is filed under one of the names and could not be read, if any is. */
function quarantineDoubts(index: AdvisoryIndex, ecosystem: Ecosystem, names: Named[]): Doubt[] {
  const [id] = names.flatMap(({ name }) => index.unreadableFor(packageKey(ecosystem, name)));
  return id === undefined ? [] : [doubt("quarantined", `the newest version of ${id} could not be read`)];
}

/**
 * Selects the advisories for a query. The value is null where nothing can be looked up, and the doubts then say why.
 * `namesOtherSources` says that the package's SBOM names a source package for others of its distribution.
 */
export function select(index: AdvisoryIndex, query: Query, namesOtherSources = false): Known<Selection | null> {
  const { ecosystem, distro, module, arch } = query;
  const aboutData = index.doubtAbout(ecosystem);
  // Whatever advisories there are still count beside the doubt, so that a known finding is not lost.
  if (aboutData && !index.hasAdvisoriesFor(ecosystem)) return { value: null, doubts: [aboutData] };
  const doubts = aboutData ? [aboutData] : [];
  const release = resolveRelease(index, query);
  if ("kind" in release) return { value: null, doubts: [...doubts, release] };

  const { streams, label, number } = release;
  const names = resolveNames(index, query, { streams, namesOtherSources });
  const keyOf = ({ name }: Named): string => packageKey(ecosystem, name);
  const filed = names.value.map((named) => ({
    name: named.name,
    version: named.version,
    advisories: index.advisoriesOf(keyOf(named)),
  }));
  const fitsArchitecture = (entry: PackageEntry): boolean =>
    !entry.arch || !arch || architectureName(entry.arch) === arch;
  const isInRelease = (entry: PackageEntry): boolean =>
    (entry.stream === null || !streams || streams.includes(entry.stream)) && fitsArchitecture(entry);
  const hasCandidates = ({ advisories }: Filed): boolean => advisories.some(({ entries }) => entries.some(isInRelease));
  // The package goes by the first of its names that has an advisory in the release.
  const main = (filed.length > 1 ? filed.find(hasCandidates) : undefined) ?? filed[0] ?? query.names[0];

  const candidates = candidatesAmong(filed, main, isInRelease);
  const extendedSupport =
    ecosystem.name === "Red Hat" && number !== undefined
      ? candidatesAmong(
          filed,
          main,
          (entry) => mayAffect(entry) && isExtendedSupport(entry.stream, number) && fitsArchitecture(entry),
        )
      : [];
  const selection = {
    ecosystem,
    label,
    name: main.name,
    version: main.version,
    distro,
    module,
    candidates,
    extendedSupport,
  };
  const quarantined = quarantineDoubts(index, ecosystem, names.value);
  return { value: withRecordedEpoch(selection), doubts: [...doubts, ...names.doubts, ...quarantined] };
}
