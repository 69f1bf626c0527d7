// An advisory as rows of the tables `advisories` and `advisory_packages`.
import { advisorySeverity } from "../../../domain/claims/advisory.js";
import type { Advisory } from "../../../domain/claims/claims.js";
import { bestScore } from "../../../domain/claims/cvss.js";
import { sortedSet } from "../../../domain/common/lists.js";
import type { PackageAdvisory } from "../../../domain/matching/package-advisory.js";
import type { RowOf } from "../../../warehouse/datasets/dataset.js";
import type { ADVISORIES, ADVISORY_PACKAGES } from "./datasets.js";

export function advisoryRow(advisory: Advisory): RowOf<typeof ADVISORIES> {
  return {
    id: advisory.id,
    source: advisory.provider,
    summary: advisory.title,
    severity: advisorySeverity(advisory),
    cvss_score: bestScore(advisory.scores)?.score ?? null,
    published_at: advisory.publishedAt,
    modified_at: advisory.updatedAt,
    withdrawn_at: advisory.withdrawnAt,
    aliases: advisory.aliases,
    upstream: advisory.upstream,
    related: advisory.related,
    ecosystems: sortedSet(advisory.affected.map(({ ecosystem }) => ecosystem)),
  };
}

/** Returns an advisory's row for one package. Its events are paired as they are written, although matching sorts them. */
export function packageRow(
  ecosystem: string,
  { id, name, malicious, entries }: PackageAdvisory,
): RowOf<typeof ADVISORY_PACKAGES> {
  const rows: Record<string, string | null>[] = [];
  for (const { stream, ranges } of entries) {
    for (const { type, events } of ranges) {
      for (const [at, [kind, version]] of events.entries()) {
        if (kind === "introduced" || at === 0) rows.push({ release: stream, range_type: type });
        Object.assign(rows.at(-1) ?? {}, { [kind]: version });
      }
    }
  }
  return {
    advisory_id: id,
    ecosystem,
    package: name,
    has_fix: rows.some(({ fixed }) => fixed),
    malicious,
    ranges: rows,
  };
}
