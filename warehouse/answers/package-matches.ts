import { doubt, matchStatus } from "../../domain/coverage/doubt.js";
import { groupBy } from "../../domain/lists.js";
import type { Hit } from "../../domain/packages/matcher.js";
import { attributesListedOn } from "../../domain/pkgset/issues.js";
import { judgeOfPackage } from "../../domain/pkgset/mapping.js";
import { listKey } from "../../domain/wire-names.js";
import { gatherEvidence } from "../evidence.js";
import { resolveAttribute } from "../pkgset/attributes.js";
import { precedentsOf } from "../pkgset/precedents.js";
import { advisoryById } from "./advisories.js";
import { coverageOf, type View } from "./coverage.js";
import {
  findingsIn,
  lookUpByShortName,
  lookUpPackage,
  verdictOn,
  type PackageRequest,
  type PackageResult,
} from "./package-lookup.js";
import { issuesOfPackage, worstSeverity } from "./pkgset/tracker.js";

const CONFIDENCES = ["high", "medium", "low"] as const;
const MAX_REFERENCES = 10;

function matchesOf(view: View, result: PackageResult, hits: Hit[], confidence: (typeof CONFIDENCES)[number]) {
  return findingsIn(view, { ...result, hits }).flatMap(
    ({ id, advisories, cves, severity, summary, affectedRange, fixedIn, lowestClearVersion }) => {
      const { source = "osv", references = [] } = advisoryById(view.snapshot, id)?.advisory ?? {};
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
function trackerMatches({ snapshot }: View, { name, version }: PackageRequest) {
  const [nix] = resolveAttribute(snapshot, name);
  const pairs = issuesOfPackage(snapshot, name).flatMap((issue) => issue.cves.map((cve) => ({ cve, issue })));
  return [...groupBy(pairs, ({ cve }) => cve)].flatMap(([cve, named]) => {
    const evidence = nix && version !== undefined ? gatherEvidence(snapshot, cve) : null;
    const verdict =
      nix &&
      evidence &&
      judgeOfPackage(
        evidence,
        nix,
        precedentsOf(snapshot, nix.attr),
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
        source: listKey("tracker"),
        severity: worstSeverity(snapshot, [cve]),
        ...about,
        ecosystem: "pkgset",
        package: name,
        advisories: [],
      },
    ];
  });
}

/** `high` needs the exact name and a version in range. Lacking one of those gives `medium`, and both, or a range that cannot be judged, `low`. */
export function packageMatches(view: View, request: PackageRequest) {
  const exact = lookUpPackage(view, request);
  const results = [...exact, ...lookUpByShortName(view, request)];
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
      ...matchesOf(view, result, result.hits, CONFIDENCES[lacking] ?? "low"),
      ...matchesOf(view, result, possible, "low"),
    ];
  });
  const matches = [...stated, ...(request.ecosystem === undefined ? trackerMatches(view, request) : [])];
  matches.sort((a, b) => CONFIDENCES.indexOf(a.confidence) - CONFIDENCES.indexOf(b.confidence));
  const verdict = verdictOn(view, request, results);
  const coverage = { ...verdict.coverage, sources: { ...verdict.coverage.sources, ...coverageOf(view, ["tracker"]) } };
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
