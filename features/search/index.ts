// Answers a search: finds the keys of the matching documents, and reads the records for one page of them.
import { advisorySeverity, reportsMalware } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import { recordPage } from "../../domain/claims/ids.js";
import { GITHUB, sourceOfProvider } from "../../domain/claims/providers.js";
import type { Severity } from "../../domain/claims/severity.js";
import { sortedSet } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { collectionName } from "../../warehouse/ledger/address.js";
import { findDocuments } from "../../warehouse/search/find.js";
import { parseDetails } from "../cves/stored/document.js";
import { readDocument } from "../cves/stored/read.js";
import { trackerEntries } from "../nixpkgs/issues.js";
import { advisoryAt } from "../packages/advisories.js";
import { addressOfAdvisoryKey } from "../packages/stored/read.js";
import { describeCoverage, type ReadContext, sourceCondition } from "../status/coverage.js";
import { wireListName } from "../wire/names.js";
import { cvesOfAdvisory, isNotice, searchKey } from "./documents.js";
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
  malicious?: true;
  state?: string;
  cves?: string[];
  ecosystems?: string[];
}

const LONGEST_SUMMARY = 400;
/** What `published_at` means in each scope. */
const DATE_BASES = {
  mixed: "Each record's own publication date, and for a tracker issue its filing date.",
  indexed: "The date that the OSV record states, which may be that of an import.",
  pkgset: "The day on which the issue was filed.",
  nvd: "NVD's publication date.",
};

const summarise = (prose: string | null | undefined): string | null => (prose ? shorten(prose, LONGEST_SUMMARY) : null);

function cveResult(generation: Generation, id: string, { scope, sources }: SearchPlan): SearchResult | null {
  const document = readDocument(generation, id);
  if (!document) return null;
  const { canonical, nvd, kev } = parseDetails(document);
  const describing = document.header.sources;
  const source = describing.find((name) => sources.some((searched) => searched === name)) ?? describing[0] ?? "cvelist";
  return {
    type: "cve",
    id,
    cve_id: id,
    title: canonical.title ?? undefined,
    summary: summarise(scope === "nvd" ? nvd?.description : canonical.description),
    severity: canonical.severity,
    published_at: (scope === "nvd" ? nvd?.published : canonical.publishedAt) ?? undefined,
    source: wireListName(source),
    url: recordPage(source, id),
    kev: kev ? true : undefined,
    state: canonical.availability === "published" ? undefined : canonical.availability,
  };
}

function advisoryType(advisory: Advisory): string {
  if (advisory.provider === GITHUB) return "forge-advisory";
  return isNotice(advisory) ? "distribution-notice" : "osv-advisory";
}

function advisoryResult(generation: Generation, key: string): SearchResult | null {
  const advisory = advisoryAt(generation, addressOfAdvisoryKey(key))?.advisory;
  if (!advisory) return null;
  const { id } = advisory;
  const cves = cvesOfAdvisory(advisory);
  return {
    type: advisoryType(advisory),
    id,
    cve_id: cves[0] ?? null,
    cves,
    summary: summarise(advisory.title ?? advisory.description),
    severity: advisorySeverity(advisory),
    published_at: advisory.publishedAt ?? advisory.updatedAt ?? undefined,
    source: wireListName(advisory.provider),
    url: recordPage(advisory.provider, id),
    malicious: reportsMalware(advisory) || undefined,
    ecosystems: sortedSet(advisory.affected.map(({ ecosystem }) => splitEcosystem(ecosystem).ecosystem.name)),
  };
}

function issueResult(generation: Generation, id: string): SearchResult | null {
  const issue = trackerEntries(generation).get(Number(id));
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
    source: wireListName("tracker"),
    url,
    state,
  };
}

/** The reader of each kind of result, by the first letter of its key. */
const RESULT_READERS = new Map([
  [searchKey("cve", ""), cveResult],
  [searchKey("advisory", ""), advisoryResult],
  [searchKey("issue", ""), issueResult],
]);

export function searchRecords(context: ReadContext, request: SearchRequest) {
  const { generation } = context;
  const plan = planSearch(context, request);
  const { query, scope, sources, ecosystem } = plan;
  const { total, keys } = findDocuments(generation, plan.finder);
  const results = keys
    .slice(request.offset, request.offset + request.limit)
    .flatMap((key) => RESULT_READERS.get(key.charAt(0))?.(generation, key.slice(1), plan) ?? []);
  const consulted = request.kev === undefined ? sources : [...sources, "kev"];
  const incomplete = consulted.filter(
    (source) =>
      sourceCondition(context, source).state !== "ok" ||
      generation.manifest.counts[collectionName(sourceOfProvider(source), "quarantined")],
  );
  const issues =
    scope === "pkgset" ? keys.flatMap((key) => trackerEntries(generation).get(Number(key.slice(1))) ?? []) : null;
  return {
    query,
    scope: scope ?? "all",
    ecosystem: ecosystem ?? "all",
    sources: sources.map(wireListName),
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
      consulted.map((source) => [wireListName(source), Object.values(describeCoverage(context, [source]))[0]]),
    ),
    coverageHealth: { complete: incomplete.length === 0, incompleteSources: incomplete.map(wireListName) },
    dateBasis: { field: "published_at", note: DATE_BASES[scope ?? "mixed"] },
  };
}
