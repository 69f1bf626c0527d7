import { DAY, iso } from "../../domain/common/time.js";
import { describeCoverage, lastCheckedAt, type ReadContext, requireLoaded } from "../status/coverage.js";
import { wireListName } from "../wire/names.js";
import { parseDetails, parsePrimary, type Primary } from "./stored/document.js";
import { readDocument } from "./stored/read.js";

const NEWEST = `SELECT id FROM cves
  WHERE availability IN ('published', 'rejected') AND coalesce(updated_at, published_at) IS NOT NULL
  ORDER BY coalesce(updated_at, published_at) DESC, id DESC LIMIT $1`;

/** Whether a record was last modified within a day of its publication. */
function isNew({ published, modified }: Primary): boolean {
  return published !== null && Date.parse(modified ?? published) - Date.parse(published) < DAY;
}

/** Returns the CVE List records that were published or updated last. */
export async function recentCves(context: ReadContext, limit: number) {
  requireLoaded(context, "cvelist");
  const { generation } = context;
  const source = wireListName("cvelist");
  const rows = await generation.query<{ id: string }>(NEWEST, [limit]);
  const cves = rows.flatMap(({ id }) => {
    const document = readDocument(generation, id);
    const primary = document && parsePrimary(document);
    if (!primary) return [];
    const { canonical } = parseDetails(document);
    const { published, modified } = primary;
    return {
      id,
      state: primary.state,
      datePublished: published,
      dateUpdated: modified,
      dateReserved: primary.reserved,
      assignerOrgId: primary.assigner.orgId,
      title: primary.title,
      description: primary.description,
      severity: canonical.severity,
      cvssScore: canonical.cvssScore,
      cvssVersion: canonical.cvssVersion,
      cvssVector: canonical.cvssVector,
      cvssSource: canonical.cvssSource,
      affected: primary.affected,
      references: primary.references,
      problemTypes: primary.problemTypes,
      source,
      change: isNew(primary) ? "new" : "updated",
    };
  });
  const newCount = cves.filter(({ change }) => change === "new").length;
  return {
    source,
    fetchTime: lastCheckedAt(generation.manifest, "cvelist") ?? iso(context.now),
    summary: { total: cves.length, new: newCount, updated: cves.length - newCount },
    cves,
    coverage: describeCoverage(context, ["cvelist"]),
  };
}
