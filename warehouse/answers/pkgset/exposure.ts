// A maintainer's view: the CVEs of an attribute, a maintainer or a channel, whatever their age.
import { CANDIDATE_NOTE, type RangeVerdict } from "../../../domain/pkgset/packages.js";
import { SEVERITIES, type Severity } from "../../../domain/severity.js";
import { channelKey, upstreamChannel } from "../../../domain/wire-names.js";
import { isMapDue } from "../../pkgset/state.js";
import { literal } from "../../tables/database.js";
import { conditionOf, coverageOf, type View } from "../coverage.js";
import { IN_RANGE, requireMapped } from "./ahead.js";

export interface ExposureRequest {
  attribute?: string;
  maintainer?: string;
  channel?: string;
  verdict: "open" | "all" | RangeVerdict["status"];
  limit: number;
  offset: number;
}

interface ExposureRow {
  cve: string;
  title: string | null;
  severity: Severity;
  kev: boolean;
  packages: {
    attr: string;
    channel: string;
    version: string;
    verdict: string;
    fixedIn: string | null;
    patched: string | null;
  }[];
  total: number;
}

const MAX_PACKAGES = 50;

/** Null when no stored channel has the attribute, maintainer or name asked for. */
export async function exposureList(
  view: View,
  { attribute, maintainer, channel, verdict, limit, offset }: ExposureRequest,
) {
  requireMapped(view);
  const database = await view.snapshot.database();
  const values = [
    attribute ?? null,
    maintainer?.replace(/^@/, "").toLowerCase() ?? null,
    channel === undefined ? null : upstreamChannel(channel),
  ];
  const chosen = `(FROM pkgset_packages WHERE ($1::VARCHAR IS NULL OR attr = $1) AND ($3::VARCHAR IS NULL OR channel = $3)
    AND ($2::VARCHAR IS NULL OR list_contains(list_transform(maintainers, lambda login: lower(login)), $2)))`;
  const [found] = await database.rows<{ attributes: number }>(
    `SELECT count(DISTINCT attr)::DOUBLE AS attributes FROM ${chosen}`,
    values,
  );
  if (!found?.attributes) return null;
  const verdicts =
    verdict === "all"
      ? "true"
      : `patched IS NULL AND verdict ${verdict === "open" ? "<> 'not_in_affected_range'" : `= ${literal(verdict)}`}`;
  const matching = `FROM pkgset_mappings SEMI JOIN ${chosen} USING (attr, channel) WHERE ${verdicts}`;
  const [counts] = await database.rows<{ total: number }>(
    `SELECT count(DISTINCT cve_id)::DOUBLE AS total ${matching}`,
    values,
  );
  const rows = await database.rows<ExposureRow>(
    `SELECT cve_id AS cve, coalesce(title, description[:200]) AS title, severity, cve_id IN (SELECT cve_id FROM kev) AS kev, packages[:${MAX_PACKAGES}] AS packages
     FROM (SELECT cve_id, bool_or(${IN_RANGE}) AS concerning, list_sort(list({attr: attr, channel: channel, version: version, verdict: verdict, fixedIn: fixed_in, patched: patched})) AS packages ${matching} GROUP BY 1)
     JOIN cves ON id = cve_id ORDER BY concerning DESC, kev DESC, list_position([${SEVERITIES.map(literal).join()}], severity), published_at DESC, cve DESC LIMIT $4 OFFSET $5`,
    [...values, limit, offset],
  );
  const knownVulnerabilities = await database.rows<{ attr: string; channel: string; notes: string[] }>(
    `SELECT attr, channel, known_vulnerabilities AS notes FROM ${chosen} WHERE known_vulnerabilities IS NOT NULL ORDER BY 1, 2 LIMIT 1000`,
    values,
  );
  const renamed = <Row extends { channel: string }>(row: Row): Row => ({ ...row, channel: channelKey(row.channel) });
  return {
    attributes: found.attributes,
    total: counts?.total ?? 0,
    offset,
    cves: rows.map((row) => ({
      ...row,
      kev: conditionOf(view, "kev").loaded ? row.kev : null,
      packages: row.packages.map(renamed),
    })),
    knownVulnerabilities: knownVulnerabilities.map(renamed),
    mapping: isMapDue(view.snapshot.manifest) ? "pending" : "current",
    note: CANDIDATE_NOTE,
    coverage: coverageOf(view, ["cvelist", "nvd", "pkgset", "kev"]),
  };
}
