// A CVE as rows of the tables `cves`, `cve_products` and `cve_scores`.
import { groupBy, isPresent, sortedSet } from "../../../domain/common/lists.js";
import { isPlaceholder } from "../../../domain/cve/products.js";
import { describeRanges, readRanges } from "../../../domain/cve/ranges.js";
import { parseCpe, productOf } from "../../../domain/matching/cpe/cpe.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import { missingFields } from "../../../domain/cve/quality.js";
import type { ReconciledCve } from "../../../domain/cve/reconcile.js";
import type { RowOf } from "../../../warehouse/datasets/dataset.js";
import type { CVE_PRODUCTS, CVE_SCORES, CVES } from "./datasets.js";
import type { DossierFacts } from "./facts.js";

export function cveRow(
  cve: ReconciledCve,
  { cvelist, nvd }: Evidence,
  facts: DossierFacts,
  firstSeenAt: string | null,
): RowOf<typeof CVES> {
  return {
    id: cve.id,
    state: cve.state,
    availability: cve.availability,
    severity: cve.severity,
    cvss_score: cve.cvssScore,
    cvss_version: cve.cvssVersion,
    cvss_vector: cve.cvssVector,
    cvss_source: cve.cvssSource,
    title: cve.title,
    description: cve.description,
    assigner: cvelist?.assigner.shortName ?? null,
    published_at: cve.publishedAt,
    updated_at: cve.updatedAt,
    reserved_at: cvelist?.reservedAt ?? null,
    rejected_at: cve.rejection?.date ?? null,
    replaced_by: cvelist?.replacedBy ?? [],
    tags: cve.tags,
    cwes: cve.cwes.map(({ id }) => id),
    aliases: cve.aliases,
    ssvc_exploitation: cve.ssvc?.exploitation ?? null,
    nvd_status: nvd?.status ?? null,
    sources: cve.sources,
    has_fix: facts.fix !== null,
    conflicts: sortedSet(cve.conflicts.map(({ field }) => field)),
    missing_fields: missingFields(cve, facts),
    first_seen_at: firstSeenAt,
  };
}

const MAX_RANGES = 50;

export function productRows({ id, cvelist, nvd }: Evidence): RowOf<typeof CVE_PRODUCTS>[] {
  const byAuthor = { cna: cvelist?.affected ?? [], adp: cvelist?.adpAffected ?? [], nvd: nvd?.products ?? [] };
  return Object.entries(byAuthor).flatMap(([author, products]) => {
    const named = products.filter(({ product }) => !isPlaceholder(product));
    return [...groupBy(named, ({ vendor, product }) => JSON.stringify([vendor, product])).values()].map((entries) => {
      const ranges = readRanges(entries);
      const [cpe] = entries.flatMap(({ cpes }) => cpes.map(parseCpe).filter(isPresent));
      const vendor = entries[0]?.vendor ?? null;
      return {
        cve_id: id,
        author,
        vendor: isPlaceholder(vendor) ? null : vendor,
        product: entries[0]?.product ?? null,
        cpe: cpe ? productOf(cpe) : null,
        ranges: ranges ? describeRanges(ranges).slice(0, MAX_RANGES) : [],
        fixed_in: ranges?.fixes.slice(0, MAX_RANGES).map(({ version }) => version) ?? [],
      };
    });
  });
}

export function scoreRows({ id, scores }: ReconciledCve): RowOf<typeof CVE_SCORES>[] {
  return scores.map(({ author, seenIn, version, score, severity, vector }, index) => {
    const isLead = scores.findIndex((other) => other.author === author) === index;
    return { cve_id: id, author, seen_in: seenIn, version, score, severity, vector, is_lead: isLead };
  });
}
