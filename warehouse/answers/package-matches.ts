import type { Hit } from "../../domain/packages/matcher.js";
import { advisoryById } from "./advisories.js";
import type { View } from "./coverage.js";
import {
  findingsIn,
  lookUpByShortName,
  lookUpPackage,
  type PackageRequest,
  type PackageResult,
  verdictOn,
} from "./package-lookup.js";

const CONFIDENCES = ["high", "medium", "low"] as const;
const MAX_REFERENCES = 10;

function matchesOf(view: View, result: PackageResult, hits: Hit[], confidence: (typeof CONFIDENCES)[number]) {
  return findingsIn(view, { selection: result.selection, hits }).flatMap(
    ({ id, advisories, cves, severity, summary, affectedRange, fixedIn }) => {
      const { source = "osv", references = [] } = advisoryById(view.snapshot, id)?.advisory ?? {};
      const urls = references.slice(0, MAX_REFERENCES).map(({ url }) => url);
      const about = {
        confidence,
        source,
        severity,
        title: summary ?? id,
        affectedVersions: affectedRange,
        fixedIn,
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

/** `high` needs the exact name and a version in range. Lacking one of those gives `medium`, and both, or a range that cannot be judged, `low`. */
export function packageMatches(view: View, request: PackageRequest) {
  const exact = lookUpPackage(view, request);
  const results = [...exact, ...lookUpByShortName(view, request)];
  const osvMatches: Record<string, number> = {};
  const matches = results.flatMap((result) => {
    if (result.hits.length > 0) osvMatches[result.ecosystem] = (osvMatches[result.ecosystem] ?? 0) + result.hits.length;
    const lacking = Number(!exact.includes(result)) + Number(request.version === undefined);
    const possible = result.undecided.map((advisory) => ({ advisory, fixedIn: null, range: "could not be judged" }));
    return [
      ...matchesOf(view, result, result.hits, CONFIDENCES[lacking] ?? "low"),
      ...matchesOf(view, result, possible, "low"),
    ];
  });
  matches.sort((a, b) => CONFIDENCES.indexOf(a.confidence) - CONFIDENCES.indexOf(b.confidence));
  return { matches, osvMatches, ...verdictOn(view, request, results) };
}
