import { DAY, iso } from "../../domain/time.js";
import { listKey } from "../../domain/wire-names.js";
import { detailsOf, documentOf, primaryOf } from "../cve-document.js";
import { coverageOf, lastCheckOf, requireLoaded, type View } from "./coverage.js";

const NEWEST = `SELECT id FROM cves WHERE availability IN ('published', 'rejected') AND coalesce(updated_at, published_at) IS NOT NULL
  ORDER BY coalesce(updated_at, published_at) DESC, id DESC LIMIT $1`;

/** The CVE List records that were published or updated last. */
export async function recentCves(view: View, limit: number) {
  requireLoaded(view, "cvelist");
  const { snapshot } = view;
  const source = listKey("cvelist");
  const rows = await (await snapshot.database()).rows<{ id: string }>(NEWEST, [limit]);
  const cves = rows.flatMap(({ id }) => {
    const document = documentOf(snapshot, id);
    const primary = document && primaryOf(document);
    if (!primary) return [];
    const { canonical } = detailsOf(document);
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
      change: published !== null && Date.parse(modified ?? published) - Date.parse(published) < DAY ? "new" : "updated",
    };
  });
  const fresh = cves.filter(({ change }) => change === "new").length;
  return {
    source,
    fetchTime: lastCheckOf(snapshot.manifest, "cvelist") ?? iso(view.now),
    summary: { total: cves.length, new: fresh, updated: cves.length - fresh },
    cves,
    coverage: coverageOf(view, ["cvelist"]),
  };
}
