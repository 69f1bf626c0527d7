import { advisorySeverity, cvesAmong, cvesNamedBy } from "../../../domain/advisory.js";
import { recordPage } from "../../../domain/ids.js";
import { sortedSet } from "../../../domain/lists.js";
import { splitEcosystem } from "../../../domain/packages/ecosystems.js";
import type { Severity } from "../../../domain/severity.js";
import { shorten } from "../../../domain/text.js";
import { listKey } from "../../../domain/wire-names.js";
import { detailsOf, documentOf } from "../../cve-document.js";
import { trackerEntries } from "../../issues.js";
import { collectionOf } from "../../records.js";
import { isNotice, searchKey } from "../../search/documents.js";
import { findDocuments } from "../../search/find.js";
import type { Snapshot } from "../../snapshot.js";
import { advisoryById } from "../advisories.js";
import { conditionOf, coverageOf, type View } from "../coverage.js";
import { planSearch, type SearchPlan, type SearchRequest } from "./request.js";

export interface SearchResult {
  type: string;
  id: string;
  cve_id: string | null;
  title?: string;
  summary: string | null;
  severity: Severity;
  published_at?: string;
  source: string;
  url: string;
  kev?: true;
  state?: string;
  cves?: string[];
  ecosystems?: string[];
}

const LONGEST_SUMMARY = 400;
const DATE_BASES = {
  mixed: "Each record's own publication date, and for a tracker issue its filing date.",
  indexed: "The date that the OSV record states, which may be that of an import.",
  pkgset: "The day on which the issue was filed.",
  nvd: "NVD's publication date.",
};

const summarised = (prose: string | null | undefined): string | null =>
  prose ? shorten(prose, LONGEST_SUMMARY) : null;

function cveResult(snapshot: Snapshot, id: string, { scope, sources }: SearchPlan): SearchResult | null {
  const document = documentOf(snapshot, id);
  if (!document) return null;
  const { canonical, nvd, kev } = detailsOf(document);
  const carriers = document.header.sources;
  const source =
    carriers.find((carrier) => sources.some((searched) => searched === carrier)) ?? carriers[0] ?? "cvelist";
  return {
    type: "cve",
    id,
    cve_id: id,
    title: canonical.title ?? undefined,
    summary: summarised(scope === "nvd" ? nvd?.description : canonical.description),
    severity: canonical.severity,
    published_at: (scope === "nvd" ? nvd?.published : canonical.publishedAt) ?? undefined,
    source: listKey(source),
    url: recordPage(source, id),
    kev: kev ? true : undefined,
    state: canonical.availability === "published" ? undefined : canonical.availability,
  };
}

function advisoryResult(snapshot: Snapshot, id: string): SearchResult | null {
  const advisory = advisoryById(snapshot, id)?.advisory;
  if (!advisory) return null;
  const same = cvesAmong([id, ...advisory.aliases]);
  const cves = same.length > 0 ? same : cvesNamedBy(advisory);
  return {
    type: advisory.source === "forge" ? "forge-advisory" : isNotice(advisory) ? "distribution-notice" : "osv-advisory",
    id,
    cve_id: cves[0] ?? null,
    cves,
    summary: summarised(advisory.title ?? advisory.description),
    severity: advisorySeverity(advisory),
    published_at: advisory.publishedAt ?? advisory.updatedAt ?? undefined,
    source: listKey(advisory.source),
    url: recordPage(advisory.source, id),
    ecosystems: sortedSet(advisory.affected.map(({ ecosystem }) => splitEcosystem(ecosystem).ecosystem.name)),
  };
}

function issueResult(snapshot: Snapshot, id: string): SearchResult | null {
  const issue = trackerEntries(snapshot).get(Number(id));
  if (!issue) return null;
  const { title, cves, state, url, createdAt } = issue;
  return {
    type: "pkgset-issue",
    id,
    cve_id: cves[0] ?? null,
    cves,
    title,
    summary: title,
    severity: "unknown",
    published_at: createdAt ?? undefined,
    source: listKey("tracker"),
    url,
    state,
  };
}

export function searchRecords(view: View, request: SearchRequest) {
  const { snapshot } = view;
  const plan = planSearch(view, request);
  const { query, scope, sources, ecosystem } = plan;
  const { total, keys } = findDocuments(snapshot, plan.finder);
  const readers = new Map([
    [searchKey("cve", ""), cveResult],
    [searchKey("advisory", ""), advisoryResult],
    [searchKey("issue", ""), issueResult],
  ]);
  const results = keys
    .slice(request.offset, request.offset + request.limit)
    .flatMap((key) => readers.get(key.charAt(0))?.(snapshot, key.slice(1), plan) ?? []);
  const incomplete = sources.filter(
    (source) =>
      conditionOf(view, source).state !== "ok" ||
      snapshot.manifest.counts[collectionOf(source === "forge" ? "osv" : source, "quarantined")],
  );
  const issues =
    scope === "pkgset" ? keys.flatMap((key) => trackerEntries(snapshot).get(Number(key.slice(1))) ?? []) : null;
  return {
    query,
    scope: scope ?? "all",
    ecosystem: ecosystem ?? "all",
    sources: sources.map(listKey),
    sort: request.sort ?? "date",
    offset: request.offset,
    count: results.length,
    total: incomplete.length === 0 ? total : null,
    knownCount: total,
    partial: incomplete.length > 0,
    cveCount: issues ? new Set(issues.flatMap(({ cves }) => cves)).size : undefined,
    issuesWithoutCves: issues?.filter(({ cves }) => cves.length === 0).length,
    results,
    coverage: Object.fromEntries(
      sources.map((source) => [listKey(source), Object.values(coverageOf(view, [source]))[0]]),
    ),
    coverageHealth: { complete: incomplete.length === 0, incompleteSources: incomplete.map(listKey) },
    dateBasis: { field: "published_at", note: DATE_BASES[scope ?? "mixed"] },
  };
}
