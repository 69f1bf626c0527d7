import { cvePage } from "../../domain/claims/ids.js";
import { groupBy, sortedSet } from "../../domain/common/lists.js";
import { latest } from "../../domain/common/time.js";
import { CANDIDATE_NOTE, isInRange } from "../../domain/nixpkgs/packages.js";
import { parseDetails } from "../cves/stored/document.js";
import { readDocument } from "../cves/stored/read.js";
import { describeCoverage, type ReadContext } from "../status/coverage.js";
import { flatCandidates, IN_RANGE, requireMapped } from "./ahead.js";
import { readMapping } from "./mapping/state.js";

/**
 * Returns a CVE's mapping as an OSV record, or null if it has no candidates. OSV has no ecosystem for Nixpkgs, so an
 * entry has no `package`. Its `versions` are those in range, and its attribute is in `database_specific`.
 */
export function mappingAsOsv({ generation }: ReadContext, id: string, baseUrl: string): object | null {
  const mapping = readMapping(generation, id);
  const document = readDocument(generation, id);
  if (!mapping?.candidates.length || !document) return null;
  const { canonical } = parseDetails(document);
  const { title, description, publishedAt, cvssVector, cvssVersion } = canonical;
  const loads = Object.values(generation.manifest.sources.pkgset?.parts ?? {}).map(({ loadedAt }) => loadedAt);
  const affected = [...groupBy(flatCandidates(mapping), ({ attr }) => attr)].map(([attribute, rows]) => ({
    versions: sortedSet(rows.filter(isInRange).map(({ version }) => version)),
    database_specific: {
      collection: "pkgset",
      attribute,
      identity: rows[0]?.identity,
      channels: rows.map(({ channel, version, verdict, override }) => ({ channel, version, verdict, override })),
    },
  }));
  // OSV's schema accepts a vector only if it is spelled exactly as the CVSS specification says.
  const vector =
    cvssVersion?.startsWith("3") && /^CVSS:3\.[01](\/[A-Z]{1,3}:[A-Z])+$/.test(cvssVector ?? "") ? cvssVector : null;
  return {
    schema_version: "1.6.0",
    id: `x_PKGSET-${id}`,
    modified: latest([mapping.mappedAt, document.header.observedAt, ...loads]),
    published: publishedAt ?? undefined,
    related: [id],
    summary: title ?? undefined,
    details: description ?? undefined,
    severity: vector === null ? undefined : [{ type: "CVSS_V3", score: vector }],
    affected,
    references: [
      { type: "ADVISORY", url: cvePage(id) },
      { type: "WEB", url: `${baseUrl}/cve/${id}` },
    ],
    database_specific: { cve: id, severity: canonical.severity, note: CANDIDATE_NOTE },
  };
}

export async function osvFeed(
  context: ReadContext,
  { limit, offset }: { limit: number; offset: number },
  baseUrl: string,
) {
  requireMapped(context);
  const ids = await context.generation.query<{ id: string }>(
    `SELECT DISTINCT cve_id AS id FROM pkgset_mappings WHERE ${IN_RANGE} ORDER BY 1 DESC`,
  );
  const vulns = ids.slice(offset, offset + limit).flatMap(({ id }) => mappingAsOsv(context, id, baseUrl) ?? []);
  return {
    count: vulns.length,
    total: ids.length,
    offset,
    next:
      offset + limit < ids.length ? `${baseUrl}/api/v1/feed/osv/pkgset?limit=${limit}&offset=${offset + limit}` : null,
    vulns,
    coverage: describeCoverage(context, ["cvelist", "pkgset"]),
  };
}
