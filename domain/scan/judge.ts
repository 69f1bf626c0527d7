// Judges the packages of one scan, each distinct query once.
import { distinctDoubts, type Doubt, type Known } from "../coverage/doubt.js";
import type { AdvisoryIndex } from "../matching/advisory-index.js";
import { containsOnlyKernelHeaders } from "../matching/ecosystems/distributions.js";
import type { Query } from "../matching/ecosystems/identity.js";
import { purlOrNull } from "../matching/ecosystems/purl.js";
import {
  byUrgency,
  coverageBy,
  type Exemption,
  type FactsOfCves,
  type Finding,
  findingsOf,
  type VexMark,
} from "../matching/findings.js";
import { doubtsOfMatch, match } from "../matching/matcher.js";
import { getOrCompute, memoize } from "../matching/memoize.js";
import type { PackageAdvisory } from "../matching/package-advisory.js";
import { select, type Selection } from "../matching/selection.js";
import { lowestClearVersion } from "../matching/upgrades/fixes.js";
import { isSystemPurl } from "../sbom/roles.js";
import { type CveJudgement, doubtsOnUndecided, type UndecidedCve } from "./cve-findings.js";
import type { Lookup, ProductQuery, ScanTarget } from "./targets.js";
import { checkListedFindings, countDistinctFindings, countSteps } from "../common/work.js";
import { vendorFindings } from "./vendor-findings.js";

/** A package's findings, with the selection of advisories that they came from. */
export interface Judgement extends Known<Finding[]> {
  selection: Selection | null;
  /** The advisories that name the package and could not be judged. */
  undecided: PackageAdvisory[];
  /** The same for the CVEs of a package that was judged by CVE records. */
  undecidedCves?: UndecidedCve[];
}

export interface JudgedTarget extends Judgement {
  target: ScanTarget;
  /** Of its purls, the one that is shown: the first with findings, or else the first that could be checked. */
  lookup: Lookup;
}

const KERNEL_HEADERS: Exemption = { kind: "kernel_headers", reason: "the package holds only the kernel's headers" };

/** Making a finding, with its facts and its JSON, takes about as long as this many comparisons. */
const STEPS_PER_FINDING = 10;

function judgeQuery(index: AdvisoryIndex & FactsOfCves, query: Query, namesOtherSources: boolean): Judgement {
  const { value: selection, doubts } = select(index, query, namesOtherSources);
  if (!selection) return { value: [], doubts, selection, undecided: [] };
  const { ecosystem, version } = selection;
  const matches = match(selection, version);
  countDistinctFindings("match", matches.hits.length);
  countSteps(STEPS_PER_FINDING * matches.hits.length);
  const clearAt = matches.hits.length > 0 && version !== null ? lowestClearVersion(selection, version) : null;
  const findings =
    matches.hits.length > 0
      ? findingsOf([...matches.hits, ...matches.overruling], ecosystem, index, () => clearAt)
      : [];
  for (const finding of findings) finding.matchedBy = "purl";
  return {
    value: findings,
    doubts: [...doubts, ...doubtsOfMatch(selection, matches)],
    selection,
    undecided: matches.undecided.map(({ advisory }) => advisory),
  };
}

/**
 * Returns the distributions for which an SBOM names a source package anywhere. A generator that does so omits a source
 * only where it has the binary's own name.
 */
function distributionsWithSources(targets: readonly ScanTarget[]): Set<string> {
  const naming = targets.flatMap(({ component, lookups }) =>
    lookups.filter(({ purl }) => component.source ?? /[?&]upstream=/i.test(purl ?? "")),
  );
  return new Set(naming.flatMap(({ query }) => ("kind" in query ? [] : [query.ecosystem.name])));
}

/** Merges the judgements of an entry's purls. A purl that cannot be checked adds no doubt if another one can. */
function mergeJudgements(target: ScanTarget, judgements: Judgement[]): JudgedTarget | undefined {
  const all = judgements.map(({ value, doubts, selection, undecided }, at) => {
    return { value, doubts, selection, undecided, target, lookup: target.lookups[at] ?? target.lookups[0] };
  });
  const shown = all.find(({ value }) => value.length > 0) ?? all.find(({ selection }) => selection) ?? all[0];
  if (all.length === 1 || !shown) return shown;
  const isUncheckable = ({ kind }: Doubt): boolean => kind === "unsupported" || kind === "unidentified";
  const doubts = all.flatMap((one) => one.doubts).filter((doubt) => !shown.selection || !isUncheckable(doubt));
  const byId = new Map(shown.value.map((finding) => [finding.id, finding]));
  for (const finding of all.flatMap(({ value }) => value)) if (!byId.has(finding.id)) byId.set(finding.id, finding);
  const findings = byId.size === shown.value.length ? shown.value : [...byId.values()].sort(byUrgency);
  countSteps(findings.length);
  if (findings !== shown.value) countDistinctFindings("match", findings.length);
  const undecided = all.flatMap((one) => one.undecided);
  return { ...shown, value: findings, doubts: distinctDoubts(doubts), undecided };
}

function hasOnlyKernelHeaders({ selection, lookup }: JudgedTarget): boolean {
  return Boolean(selection?.ecosystem.filedUnder) && containsOnlyKernelHeaders(lookup.name ?? "");
}

function queryKey({ ecosystem, names, naming, stream, distro, arch, module }: Query): string {
  return JSON.stringify([ecosystem.name, names, naming, stream, distro, arch, module]);
}

/**
 * Returns an entry as its CVE records judge it. A distribution patches its packages without raising their versions, so
 * for one of those the doubt that its distribution has no data stays.
 */
function withProductJudgement(judged: JudgedTarget, byCves: CveJudgement): JudgedTarget {
  const ofDistribution = isSystemPurl(judged.lookup.purl) ? judged.doubts : [];
  return { ...judged, ...byCves, doubts: [...ofDistribution, ...byCves.doubts] };
}

/** Adds what vendors' advisories say about an entry that no ecosystem covers. Their silence lifts no doubt. */
function withVendorFindings(index: AdvisoryIndex & FactsOfCves, judged: JudgedTarget): JudgedTarget {
  if (judged.selection) return judged;
  const { value: stated, doubts } = vendorFindings(index, judged.target);
  if (stated.length + doubts.length === 0) return judged;
  // A vendor's advisory says more than the CVE's record does, so it takes that finding's place.
  const covered = new Set(stated.flatMap(({ cves }) => cves));
  const value = [...stated, ...judged.value.filter(({ id }) => !covered.has(id))].sort(byUrgency);
  return { ...judged, value, doubts: [...judged.doubts, ...doubts] };
}

const PATCHED: VexMark = {
  status: "fixed",
  justification: null,
  detail: "a patch of this build is named for it",
  by: "the build",
};

/** Marks the findings of a Nix package that its patches are named for, and drops the doubts on those CVEs. */
function withPatches(judged: JudgedTarget): JudgedTarget {
  const patched = new Set(judged.target.component.patched);
  if (patched.size === 0 || purlOrNull(judged.lookup.purl)?.type !== "nix") return judged;
  countDistinctFindings("vex", judged.value.length);
  const value = judged.value.map((finding) =>
    coverageBy(patched, finding) === "all" ? { ...finding, vex: PATCHED } : finding,
  );
  const { undecidedCves: before = [] } = judged;
  const undecidedCves = before.filter(({ id }) => !patched.has(id));
  const [outdated] = doubtsOnUndecided(before);
  const doubts = judged.doubts.flatMap((one) =>
    one.reason === outdated?.reason ? doubtsOnUndecided(undecidedCves) : one,
  );
  return { ...judged, value, doubts, undecidedCves };
}

/** Puts first what the entry's own file says is unknown about it, in place of a vaguer doubt of the same kind. */
function withOwnDoubt(judged: JudgedTarget): JudgedTarget {
  const { doubt: own } = judged.target.component;
  return own ? { ...judged, doubts: [own, ...judged.doubts.filter(({ kind }) => kind !== own.kind)] } : judged;
}

/** Returns the findings and doubts of each target, in the targets' order. */
export function judgeTargets(
  index: AdvisoryIndex & FactsOfCves,
  targets: readonly ScanTarget[],
  judgeProduct?: (query: ProductQuery) => CveJudgement,
): JudgedTarget[] {
  const withSources = distributionsWithSources(targets);
  // Many entries mean the same package: repeats, and the binaries of one source.
  const judged = new Map<string, Judgement>();
  const judgeNewQuery = (_key: string, query: Query): Judgement =>
    judgeQuery(index, query, withSources.has(query.ecosystem.name));
  const judgeLookup = ({ query }: Lookup): Judgement => {
    if ("kind" in query) return { value: [], doubts: [query], selection: null, undecided: [] };
    return getOrCompute(judged, queryKey(query), judgeNewQuery, query);
  };
  const exempted = memoize((findings: Finding[]) =>
    findings.map((finding) => ({ ...finding, exemption: KERNEL_HEADERS })),
  );

  let listed = 0;
  return targets.flatMap((target) => {
    const byPurls = mergeJudgements(target, target.lookups.map(judgeLookup));
    if (!byPurls) return [];
    const byCves = target.product && judgeProduct?.(target.product);
    const merged = withOwnDoubt(
      withPatches(withVendorFindings(index, byCves ? withProductJudgement(byPurls, byCves) : byPurls)),
    );
    listed += merged.value.length;
    checkListedFindings(listed);
    return hasOnlyKernelHeaders(merged) ? { ...merged, value: exempted(merged.value) } : merged;
  });
}
