import { groupBy } from "../../domain/common/lists.js";
import { doubt, matchStatus } from "../../domain/coverage/doubt.js";
import type { Hit } from "../../domain/matching/matcher.js";
import { attributesListedOn } from "../../domain/nixpkgs/issues.js";
import { judgeOfPackage } from "../../domain/nixpkgs/mapping.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { resolveAttribute } from "../nixpkgs/mapping/attributes.js";
import { readPrecedents } from "../nixpkgs/mapping/precedents.js";
import { issuesOfPackage, worstSeverity } from "../nixpkgs/tracker.js";
import { describeCoverage, type ReadContext } from "../status/coverage.js";
import { wireListName } from "../wire/names.js";
import { advisoryById } from "./advisories.js";
import {
  findingsIn,
  lookUpByShortName,
  lookUpPackage,
  type PackageRequest,
  type PackageResult,
  verdictOn,
} from "./lookup.js";

const CONFIDENCES = ["high", "medium", "low"] as const;
const MAX_REFERENCES = 10;

function matchesOf(context: ReadContext, result: PackageResult, hits: Hit[], confidence: (typeof CONFIDENCES)[number]) {
  return findingsIn(context, { ...result, hits }).flatMap(
    ({ id, advisories, cves, severity, summary, affectedRange, fixedIn, lowestClearVersion }) => {
      const { provider: source = "osv", references = [] } = advisoryById(context.generation, id)?.advisory ?? {};
      const urls = references.slice(0, MAX_REFERENCES).map(({ url }) => url);
      const about = {
        confidence,
        source,
        severity,
        title: summary ?? id,
        affectedVersions: affectedRange,
        fixedIn,
        lowestClearVersion,
        references: urls,
      };
      return (cves.length > 0 ? cves : [id]).map((cve) => ({
        cve,
        ...about,
        ecosystem: result.ecosystem,
        package: result.name,
        advisories,
      }));
    },
  );
}

/** An issue names a package, and no versions. So a version is judged by the CVE's own ranges for that attribute. */
function trackerMatches({ generation }: ReadContext, { name, version }: PackageRequest) {
  const [nix] = resolveAttribute(generation, name);
  const pairs = issuesOfPackage(generation, name).flatMap((issue) => issue.cves.map((cve) => ({ cve, issue })));
  return [...groupBy(pairs, ({ cve }) => cve)].flatMap(([cve, named]) => {
    const evidence = nix && version !== undefined ? gatherEvidence(generation, cve) : null;
    const verdict =
      nix &&
      evidence &&
      judgeOfPackage(
        evidence,
        nix,
        readPrecedents(generation, nix.attr),
        attributesListedOn(named.map(({ issue }) => issue)),
      )?.(version ?? "");
    if (verdict?.status === "not_in_affected_range") return [];
    const confidence: (typeof CONFIDENCES)[number] =
      verdict?.status === "in_affected_range" ? "high" : version === undefined ? "medium" : "low";
    const about = {
      title: named[0]?.issue.title ?? cve,
      affectedVersions: verdict?.range ?? "not stated",
      fixedIn: verdict?.fixedIn ?? null,
      lowestClearVersion: null,
      references: named.map(({ issue }) => issue.url),
    };
    return [
      {
        cve,
        confidence,
        source: wireListName("tracker"),
        severity: worstSeverity(generation, [cve]),
        ...about,
        ecosystem: "pkgset",
        package: name,
        advisories: [],
      },
    ];
  });
}

/** `high` needs the exact name and a version in range. Lacking one of those gives `medium`, and both, or a range that cannot be judged, `low`. */
export function packageMatches(context: ReadContext, request: PackageRequest) {
  const exact = lookUpPackage(context, request);
  const results = [...exact, ...lookUpByShortName(context, request)];
  const osvMatches: Record<string, number> = {};
  const stated = results.flatMap((result) => {
    if (result.hits.length > 0) osvMatches[result.ecosystem] = (osvMatches[result.ecosystem] ?? 0) + result.hits.length;
    const lacking = Number(!exact.includes(result)) + Number(request.version === undefined);
    const possible = result.undecided.map((advisory) => ({
      advisory,
      cves: advisory.cves,
      fixedIn: null,
      range: "could not be judged",
    }));
    return [
      ...matchesOf(context, result, result.hits, CONFIDENCES[lacking] ?? "low"),
      ...matchesOf(context, result, possible, "low"),
    ];
  });
  const matches = [...stated, ...(request.ecosystem === undefined ? trackerMatches(context, request) : [])];
  matches.sort((a, b) => CONFIDENCES.indexOf(a.confidence) - CONFIDENCES.indexOf(b.confidence));
  const verdict = verdictOn(context, request, results);
  const coverage = {
    ...verdict.coverage,
    sources: { ...verdict.coverage.sources, ...describeCoverage(context, ["tracker"]) },
  };
  // A tracker issue is a match too, and one whose version could not be judged rules out "no match".
  const ofTracker = matches.filter(({ ecosystem }) => ecosystem === "pkgset");
  const unjudged = ofTracker
    .filter(({ confidence }) => confidence === "low")
    .slice(0, 1)
    .map(({ cve }) => ({
      ecosystem: "pkgset",
      name: request.name,
      reason: `the version cannot be held against the ranges of ${cve}`,
      reasonKind: "undecided" as const,
    }));
  const notChecked = [...verdict.notChecked, ...unjudged];
  const found = [...results.flatMap(({ hits }) => hits), ...ofTracker.filter(({ confidence }) => confidence !== "low")];
  const status = matchStatus({
    value: found,
    doubts: notChecked.map(({ reasonKind, reason }) => doubt(reasonKind, reason)),
  });
  return { matches, osvMatches, ...verdict, status, notChecked, coverage };
}
