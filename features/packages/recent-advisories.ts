import type { Severity } from "../../domain/claims/severity.js";
import { HOUR, iso } from "../../domain/common/time.js";
import { isoText } from "../../warehouse/sql/database.js";
import {
  advisorySourcesIn,
  describeCoverage,
  type ReadContext,
  requireAdvisories,
  requireLoaded,
} from "../status/coverage.js";

/** By the publishers' own dates. It is read per request, since any number of hours may be asked for. */
export async function recentAdvisories(context: ReadContext, hours: number, limit: number) {
  requireAdvisories(context);
  const rows = await context.generation.query<{ total: number }>(
    `SELECT id, source, summary, severity, cvss_score AS cvssScore, ${isoText("published_at")} AS publishedAt, aliases, ecosystems, (count(*) OVER ())::DOUBLE AS total
     FROM advisories WHERE withdrawn_at IS NULL AND published_at BETWEEN $1::TIMESTAMP AND $2::TIMESTAMP ORDER BY published_at DESC, id LIMIT $3`,
    [iso(context.now - hours * HOUR), iso(context.now), limit],
  );
  const advisories = rows.map(({ total: _, ...advisory }) => advisory);
  return {
    hours,
    count: advisories.length,
    total: rows[0]?.total ?? 0,
    advisories,
    coverage: describeCoverage(context, advisorySourcesIn(context.generation.manifest)),
  };
}

const FEED_LENGTH = 50;

export async function newestCves(context: ReadContext) {
  requireLoaded(context, "cvelist");
  return context.generation.query<{
    id: string;
    title: string | null;
    description: string | null;
    severity: Severity;
    published: string;
    updated: string;
  }>(
    `SELECT id, title, description, severity, ${isoText("published_at")} AS published, ${isoText("coalesce(updated_at, published_at)")} AS updated
     FROM cves WHERE availability = 'published' AND published_at IS NOT NULL ORDER BY published_at DESC, id DESC LIMIT ${FEED_LENGTH}`,
  );
}
