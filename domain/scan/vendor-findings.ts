// Judges a component that no ecosystem covers by the vendors' advisories that name its CPE or its purl.
import { groupBy } from "../common/lists.js";
import { type Doubt, doubt, type Known } from "../coverage/doubt.js";
import type { AdvisoryIndex } from "../matching/advisory-index.js";
import { isStated, wholeVersion } from "../matching/cpe/cpe.js";
import { purlOrNull } from "../matching/ecosystems/purl.js";
import { type FactsOfCves, type Finding, findingsOf } from "../matching/findings.js";
import type { Hit } from "../matching/matcher.js";
import type { PackageAdvisory, PackageEntry } from "../matching/package-advisory.js";
import { productOfCpe, productOfPurl } from "../matching/vendor-products.js";
import { compareUpstream } from "../matching/versions/upstream.js";
import type { ScanTarget } from "./targets.js";

type Verdict = { fixedIn: string | null; range: string } | "clear" | "undecided";

/** Judges a version by a range's events, which come in the order of their versions. */
function judgeRange({ events }: PackageEntry["ranges"][number], version: string): Verdict {
  const starts = events.filter(([kind]) => kind === "introduced").map(([, bound]) => bound);
  const ends = events.filter(([kind]) => kind !== "introduced");
  for (const [index, start] of starts.entries()) {
    const [kind, end] = ends[index] ?? [];
    const fromStart = start === "0" ? 1 : compareUpstream(version, start);
    const toEnd = end === undefined ? -1 : compareUpstream(version, end);
    if (fromStart === null || toEnd === null) return "undecided";
    if (fromStart < 0 || toEnd > 0 || (toEnd === 0 && kind === "fixed")) continue;
    const upTo = end === undefined ? "" : `, ${kind === "fixed" ? "<" : "<="}${end}`;
    return { fixedIn: kind === "fixed" ? (end ?? null) : null, range: `>=${start}${upTo}` };
  }
  return "clear";
}

function judgeEntry({ ranges, versions, malformed }: PackageEntry, version: string): Verdict {
  const isSame = (listed: string): boolean =>
    listed.toLowerCase() === version.toLowerCase() || compareUpstream(version, listed) === 0;
  if (versions !== "" && versions.split("\n").some(isSame)) return { fixedIn: null, range: `=${version}` };
  const verdicts = ranges.map((range) => judgeRange(range, version));
  return (
    verdicts.find((verdict) => typeof verdict === "object") ??
    (malformed || verdicts.includes("undecided") ? "undecided" : "clear")
  );
}

function judgeAdvisories(advisories: readonly PackageAdvisory[], version: string): Known<Hit[]> {
  const hits: Hit[] = [];
  const doubts: Doubt[] = [];
  for (const advisory of advisories) {
    const judged = advisory.entries.map((entry) => ({ entry, verdict: judgeEntry(entry, version) }));
    const affected = judged.flatMap(({ entry, verdict }) =>
      typeof verdict === "object" ? [{ entry, ...verdict }] : [],
    );
    // A document's CVEs may each have another fix.
    for (const same of groupBy(affected, ({ fixedIn }) => fixedIn).values()) {
      const cves = [...new Set(same.flatMap(({ entry }) => entry.cves ?? []))];
      for (const { entry, fixedIn, range } of same.slice(0, 1))
        hits.push({ advisory, cves, fixedIn, range, fixState: entry.fixState });
    }
    if (affected.length === 0 && judged.some(({ verdict }) => verdict === "undecided"))
      doubts.push(doubt("undecided", `${advisory.id} names it, in versions that cannot be compared with its own`));
  }
  return { value: hits, doubts };
}

/** Returns the names and versions under which a vendor may have filed an entry that no ecosystem covers. */
function productsOf({ lookups, product }: ScanTarget) {
  const purls = lookups.flatMap(({ purl, query, version }) => {
    const parsed = "kind" in query && query.kind === "unsupported" ? purlOrNull(purl) : null;
    return parsed ? [{ ...productOfPurl(parsed), version, matchedBy: "purl" as const }] : [];
  });
  const cpes = (product && "cpes" in product ? product.cpes : []).map((cpe) => {
    return {
      ...productOfCpe(cpe),
      version: isStated(cpe.version) ? wholeVersion(cpe) : null,
      matchedBy: "cpe" as const,
    };
  });
  return [...purls, ...cpes];
}

export function vendorFindings(index: AdvisoryIndex & FactsOfCves, target: ScanTarget): Known<Finding[]> {
  const findings = new Map<string, Finding>();
  const doubts: Doubt[] = [];
  for (const { ecosystem, name, version, matchedBy } of productsOf(target)) {
    const advisories = index.advisoriesOf(`${ecosystem}/${name}`);
    if (advisories.length === 0 || version === null) continue;
    const { value: hits, doubts: undecided } = judgeAdvisories(advisories, version);
    for (const finding of findingsOf(hits, { name: ecosystem }, index, () => null))
      findings.set(finding.id, { ...finding, matchedBy });
    doubts.push(...undecided.slice(0, 1));
  }
  return { value: [...findings.values()], doubts };
}
