// Compares how many of the tracked CVEs are fixed in Nixpkgs and in other distributions, judged by upstream version.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { object } from "../../domain/common/json.js";
import { groupBy } from "../../domain/common/lists.js";
import { attributesListedOn } from "../../domain/nixpkgs/issues.js";
import { judgeOfPackage } from "../../domain/nixpkgs/mapping.js";
import { type Mapping, type RangeVerdict, VERDICTS } from "../../domain/nixpkgs/packages.js";
import type { RepologyRow } from "../../sources/repology/record.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { gatherSignals } from "../cves/stored/signals.js";
import { flatCandidates } from "../nixpkgs/ahead.js";
import { trackedCves } from "../nixpkgs/issues.js";
import { readAttributePackages } from "../nixpkgs/mapping/attributes.js";
import { readPrecedents } from "../nixpkgs/mapping/precedents.js";
import { readMapping } from "../nixpkgs/mapping/state.js";
import { lastCheckedAt, type ReadContext } from "../status/coverage.js";
import { wireChannelName } from "../wire/names.js";

const BACKPORTS = "It backports fixes into frozen versions, so a version does not show whether it is fixed.";
const NO_MEDIAN = "No source gives the date on which a distribution shipped a fix.";

const OTHER_DISTRIBUTIONS = [
  { id: "deb_13", label: "Debian 13", family: "deb", repo: "debian_13", backports: true },
  { id: "deb_12", label: "Debian 12", family: "deb", repo: "debian_12", backports: true },
  { id: "rpm_44", label: "Fedora 44", family: "rpm", repo: "fedora_44", backports: true },
  { id: "ltsdeb_26_04", label: "Ubuntu 26.04 LTS", family: "deb", repo: "ubuntu_26_04", backports: true },
  { id: "rolling", label: "Arch", family: "rolling", repo: "arch", backports: false },
  { id: "musl_3_24", label: "Alpine 3.24", family: "musl", repo: "alpine_3_24", backports: true },
];

/**
 * How to find each family's releases among Repology's repositories. Repology lists Debian's next release while it is
 * still in testing, which `unreleased` skips, and Ubuntu's interim releases, which the pattern skips.
 */
const FAMILIES = [
  { family: "deb", tracked: "deb_13", repo: /^debian_(\d+)$/, unreleased: 1 },
  { family: "rpm", tracked: "rpm_44", repo: /^fedora_(\d+)$/, unreleased: 0 },
  { family: "ltsdeb", tracked: "ltsdeb_26_04", repo: /^ubuntu_(\d[02468]_04)$/, unreleased: 0 },
  { family: "musl", tracked: "musl_3_24", repo: /^alpine_(3_\d+)$/, unreleased: 0 },
];

type FixState = "fixed" | "unfixed" | "unknown";
const FIX_STATES: Record<RangeVerdict["status"], FixState> = {
  in_affected_range: "unfixed",
  not_in_affected_range: "fixed",
  unknown: "unknown",
};

interface Distribution {
  id: string;
  label: string;
  family: string;
  backports: boolean;
}

/** The state of one CVE in each distribution that has its package. */
interface CveFixStates {
  cveId: string;
  package: string;
  distributions: Record<string, FixState>;
}

/** Two fix rates are comparable only if they share this much of their CVEs. */
const MIN_OVERLAP = 0.9;

/** Lists the families in which Repology has a newer release than the one that is compared here. */
function releaseDrift(repos: readonly string[]) {
  const rank = (release: string): number => Number(release.replace("_", "").padStart(4, "0"));
  return FAMILIES.flatMap(({ family, tracked, repo, unreleased }) => {
    const listed = repos.flatMap((name) => repo.exec(name)?.[1] ?? []).sort((a, b) => rank(a) - rank(b));
    const released = listed.slice(0, listed.length - unreleased);
    const trackedRank = rank(tracked.replace(/^[a-z]+_/, ""));
    const newer = released.filter((release) => rank(release) > trackedRank);
    if (newer.length === 0) return [];
    return [{ family, tracked, availableUpTo: `${family}_${newer.at(-1) ?? ""}`, behind: newer.length }];
  });
}

/** Returns the Nixpkgs channels that are compared: an unstable one, and the two newest stable ones. */
function comparedChannels({ sources }: Manifest): Distribution[] {
  const stored = Object.keys(sources.pkgset?.parts ?? {});
  const stable = stored.filter((channel) => /^nixos-\d\d\.\d\d$/.test(channel)).sort();
  const unstable = stored.includes("nixpkgs-unstable") ? "nixpkgs-unstable" : "nixos-unstable";
  return [unstable, ...stable.slice(-2).reverse()].map((channel) => ({
    id: channel === unstable ? "pkgset-unstable" : wireChannelName(channel),
    label: channel,
    family: "pkgset",
    backports: false,
  }));
}

/** Returns an attribute's state in each compared channel. `channelIds` leads from a channel's name to its id here. */
function judgeChannels(mapping: Mapping, attribute: string, channelIds: ReadonlyMap<string, string>) {
  const states: Record<string, FixState> = {};
  for (const { attr, channel, verdict, override } of flatCandidates(mapping)) {
    const id = channelIds.get(channel);
    if (attr === attribute && id !== undefined) states[id] = override ? "fixed" : FIX_STATES[verdict.status];
  }
  return states;
}

/** Judges the versions that Repology lists for an attribute. A distribution with several gets the worst verdict. */
function judgeOtherDistributions(generation: Generation, cveId: string, attribute: string, rows: RepologyRow[]) {
  const states: Record<string, FixState> = {};
  const [nixPackage] = rows.length > 0 ? readAttributePackages(generation, attribute) : [];
  if (!nixPackage) return states;
  const listed = attributesListedOn(gatherSignals(generation, cveId).issues);
  const judgeVersion = judgeOfPackage(
    gatherEvidence(generation, cveId),
    nixPackage,
    readPrecedents(generation, attribute),
    listed,
  );
  if (!judgeVersion) return states;
  for (const other of OTHER_DISTRIBUTIONS) {
    const verdicts = rows
      .filter(({ repo, status }) => repo === other.repo && status !== "legacy")
      .map(({ version }) => judgeVersion(version).status);
    const worst = VERDICTS.find((verdict) => verdicts.includes(verdict));
    if (worst) states[other.id] = FIX_STATES[worst];
  }
  return states;
}

/** Judges each tracked CVE by the first attribute that it maps to. Also returns the Repology repositories it met. */
function judgeTrackedCves(generation: Generation, channels: Distribution[]) {
  const channelIds = new Map(channels.map(({ id, label }) => [wireChannelName(label), id]));
  const cves: CveFixStates[] = [];
  const repos = new Set<string>();
  for (const cveId of [...trackedCves(generation)].sort()) {
    const mapping = readMapping(generation, cveId);
    const attribute = mapping?.candidates[0]?.attributes[0];
    if (!mapping || attribute === undefined) continue;
    const rows = (object(readCurrentRecord(generation, "repology", attribute)).rows ?? []) as RepologyRow[];
    for (const { repo } of rows) repos.add(repo);
    const distributions = {
      ...judgeChannels(mapping, attribute, channelIds),
      ...judgeOtherDistributions(generation, cveId, attribute, rows),
    };
    cves.push({ cveId, package: attribute, distributions });
  }
  return { cves, repos };
}

function cvesIn({ id }: Distribution, cves: CveFixStates[]): CveFixStates[] {
  return cves.filter(({ distributions }) => id in distributions);
}

/** Says why a distribution gets no fix rate, or returns undefined if it gets one. */
function reasonToWithholdRate({ backports, family }: Distribution, decided: number): string | undefined {
  if (backports) return BACKPORTS;
  if (decided > 0) return undefined;
  return `No tracked CVE could be decided${family === "pkgset" ? "" : ", for lack of Repology's versions"}.`;
}

function isComparable(distribution: Distribution, other: Distribution, cves: CveFixStates[]): boolean {
  if (other.id === distribution.id || other.backports) return false;
  const own = cvesIn(distribution, cves);
  return cvesIn(other, own).length >= MIN_OVERLAP * Math.max(own.length, cvesIn(other, cves).length);
}

/** Returns the package that has the most of some CVEs, or null if there are none. */
function largestShare(cves: CveFixStates[]) {
  const [largest] = [...groupBy(cves, (cve) => cve.package)].sort(([, a], [, b]) => b.length - a.length);
  if (!largest) return null;
  const [name, { length }] = largest;
  return { package: name, cves: length, share: Math.round((100 * length) / cves.length) / 100 };
}

function summarise(distribution: Distribution, all: Distribution[], cves: CveFixStates[]) {
  const { id, label, family } = distribution;
  const tracked = cvesIn(distribution, cves);
  const count = (state: FixState): number => tracked.filter(({ distributions }) => distributions[id] === state).length;
  const fixed = count("fixed");
  const unfixed = count("unfixed");
  const withheld = reasonToWithholdRate(distribution, fixed + unfixed);
  const comparable = withheld ? [] : all.filter((other) => isComparable(distribution, other, cves));
  return {
    label,
    family,
    totalTracked: tracked.length,
    fixed,
    fixedCount: fixed,
    unfixed,
    unknown: count("unknown"),
    fixRate: withheld ? null : Math.round((1000 * fixed) / (fixed + unfixed)) / 10,
    fixRateWithheld: withheld,
    distinctPackages: new Set(tracked.map((cve) => cve.package)).size,
    largestShare: largestShare(tracked),
    comparableWith: comparable.map((other) => other.id),
    medianDays: null,
    p90Days: null,
    medianWithheld: NO_MEDIAN,
  };
}

export function timeToFix({ generation }: ReadContext) {
  const { manifest } = generation;
  const channels = comparedChannels(manifest);
  const { cves, repos } = judgeTrackedCves(generation, channels);
  const all = [...channels, ...OTHER_DISTRIBUTIONS];
  return {
    aggregates: Object.fromEntries(all.map((distribution) => [distribution.id, summarise(distribution, all, cves)])),
    totalTracked: cves.length,
    releaseDrift: releaseDrift([...repos]),
    releaseDriftCheckedAt: repos.size > 0 ? lastCheckedAt(manifest, "repology") : null,
    snapshots: cves,
  };
}
