// The one matcher behind every route and command.
import { counted, shorten } from "../text.js";
import type { PackageAdvisory, PackageEntry } from "./affected.js";
import { type Ecosystem, packageKey } from "./ecosystems.js";
import type { Named, Query } from "./query.js";
import { Installed, judge } from "./ranges.js";

/** The advisories as they stood at some time. */
export interface Catalogue {
  /** Why nothing can be said about an ecosystem, or null. */
  whyUnavailable(ecosystem: Ecosystem): string | null;
  /** Every stream that a record has named. */
  streamsOf(ecosystem: Ecosystem): readonly string[];
  /** Without the withdrawn ones. */
  advisoriesOf(key: string): readonly PackageAdvisory[];
  /** The ids of the records that name this package, or may, and whose newest version could not be read. */
  unreadableFor(key: string): readonly string[];
}

/** An advisory with only its entries for the release asked about. */
export interface Candidate {
  advisory: PackageAdvisory;
  entries: PackageEntry[];
}

export interface Hit {
  advisory: PackageAdvisory;
  fixedIn: string | null;
  range: string;
}

/** Why a query could not be looked up at all. */
export interface Obstacle {
  kind: "unsupported" | "not_loaded";
  reason: string;
}

export interface Selection extends Named {
  ecosystem: Ecosystem;
  /** The ecosystem with its release, such as `Debian:11`. */
  label: string;
  candidates: Candidate[];
  unreadable: readonly string[];
}

export interface Matches {
  hits: Hit[];
  /** The advisories that could not be judged. */
  undecided: { advisory: PackageAdvisory; reason: string }[];
  /** Set when "no other advisory applies" cannot be said. */
  reason: string | null;
}

const unsupported = (reason: string): Obstacle => ({ kind: "unsupported", reason });

/** Null streams stand for all of them. */
function streamsFor(
  catalogue: Catalogue,
  { ecosystem, stream, distro, names }: Query,
): { streams: string[] | null; label: string } | Obstacle {
  const { name, releases } = ecosystem;
  const written = stream ?? distro ?? releases?.inVersion?.exec(names[0].version ?? "")?.[1] ?? null;
  if (!releases || written === null) {
    const needed = releases?.required && names[0].version !== null;
    return needed
      ? unsupported(`${name} files its records by product and release, and none is given; add a distro qualifier`)
      : { streams: null, label: name };
  }
  const known = catalogue.streamsOf(ecosystem);
  if (stream !== null && known.includes(stream)) return { streams: [stream], label: `${name}:${stream}` };
  // A stream of another product must not be mistaken for a release because it holds a number.
  const release = stream?.includes(":") ? releases.ofStream(stream) : releases.ofDistro(written);
  const streams = release === null ? [] : known.filter((candidate) => releases.ofStream(candidate) === release);
  if (streams.length === 0)
    return unsupported(`no ${name} advisory data exists for the release "${shorten(written, 60)}"`);
  return { streams, label: `${name}:${streams.length === 1 ? streams.join() : (release ?? "")}` };
}

/** Finds the advisories that are filed for a package in its release, whatever its version. */
export function select(catalogue: Catalogue, query: Query): Selection | Obstacle {
  const { ecosystem, names } = query;
  const unavailable = catalogue.whyUnavailable(ecosystem);
  if (unavailable !== null) return { kind: "not_loaded", reason: unavailable };
  const chosen = streamsFor(catalogue, query);
  if ("reason" in chosen) return chosen;
  const { streams, label } = chosen;
  const under = ({ name, version }: Named): Selection => {
    const key = packageKey(ecosystem, name);
    const candidates = catalogue.advisoriesOf(key).flatMap((advisory) => {
      const entries = streams
        ? advisory.entries.filter(({ stream }) => stream === null || streams.includes(stream))
        : advisory.entries;
      return entries.length > 0 ? [{ advisory, entries }] : [];
    });
    return { ecosystem, label, name, version, candidates, unreadable: catalogue.unreadableFor(key) };
  };
  const likeliest = under(names[0]);
  return likeliest.candidates.length > 0
    ? likeliest
    : (names
        .slice(1)
        .map(under)
        .find(({ candidates }) => candidates.length > 0) ?? likeliest);
}

/** Without a version, only the advisories that cover every version are hits. */
export function match({ ecosystem, candidates, unreadable }: Selection, version: string | null): Matches {
  const { scheme } = ecosystem;
  const installed = new Installed(version ?? "");
  const hits: Hit[] = [];
  const undecided: Matches["undecided"] = [];
  for (const { advisory, entries } of candidates) {
    const verdict = judge(entries, installed, scheme);
    if (verdict.affected) hits.push({ advisory, fixedIn: verdict.fixedIn, range: verdict.range });
    else if (verdict.affected === null) undecided.push({ advisory, reason: verdict.reason });
  }
  // With no advisory filed, a version that cannot be ordered makes no difference, but is still not a version.
  const unordered = scheme !== undefined && installed.keyIn(scheme) === null;
  const [example] = undecided;
  const reasons = [
    version === null && "no version is given",
    unordered && `${JSON.stringify(shorten(installed.text, 60))} is not a ${scheme.name} version`,
    example &&
      `${undecided.length > 1 ? `${counted(undecided.length, "record")} could not be judged, such as ` : ""}${example.advisory.id}: ${example.reason}`,
    unreadable.length > 0 && `the newest version of ${unreadable[0] ?? ""} could not be read`,
  ];
  return { hits, undecided, reason: reasons.find((reason) => typeof reason === "string") ?? null };
}
