// Lists the CVEs that concern an attribute, a maintainer's packages or a channel, whatever their age.
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { shorten } from "../../domain/common/text.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { CANDIDATE_NOTE, type RangeVerdict } from "../../domain/nixpkgs/packages.js";
import { literal } from "../../warehouse/sql/database.js";
import { unreadableKevEntries } from "../packages/unreadable.js";
import { describeCoverage, type ReadContext, sourceCondition } from "../status/coverage.js";
import { wireChannelName } from "../wire/names.js";
import { IN_RANGE, requireMapped } from "./ahead.js";
import { channelFiles } from "./mapping/attributes.js";
import { isMapDue } from "./mapping/state.js";

export interface ExposureRequest {
  attribute?: string;
  maintainer?: string;
  channel?: string;
  verdict: "open" | "all" | RangeVerdict["status"];
  limit: number;
  offset: number;
}

export interface ExposureRow {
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
}

const MAX_PACKAGES = 50;

const NO_PROOF =
  "A short or empty list does not prove that a package is safe: a CVE is listed only where its records show which project it is about.";
const UNCONFIRMED_NOTE =
  "Unconfirmed: these CVEs name a product that is called like the package, and nothing shows that it is the same project.";

/** Selects the packages that were asked about. $1 is the attribute, $2 the maintainer and $3 the channel. */
const SELECTED_PACKAGES = `(FROM pkgset_packages WHERE ($1::VARCHAR IS NULL OR lower(attr) = $1) AND ($3::VARCHAR IS NULL OR channel = $3)
  AND ($2::VARCHAR IS NULL OR list_contains(list_transform(maintainers, lambda login: lower(login)), $2)))`;

const withWireChannel = <Row extends { channel: string }>(row: Row): Row => ({
  ...row,
  channel: wireChannelName(row.channel),
});

function parametersOf({ attribute, maintainer, channel }: ExposureRequest): (string | null)[] {
  return [
    attribute
      ?.trim()
      .replace(/^(pkgs\.|nixpkgs[.#])/, "")
      .toLowerCase() ?? null,
    maintainer?.trim().replace(/^@/, "").toLowerCase() ?? null,
    channel === undefined ? null : upstreamChannel(channel).replace(/^(?=\d|unstable)/, "nixos-"),
  ];
}

function verdictFilter(verdict: ExposureRequest["verdict"]): string {
  if (verdict === "all") return "true";
  return `patched IS NULL AND verdict ${verdict === "open" ? "<> 'not_in_affected_range'" : `= ${literal(verdict)}`}`;
}

/** Reads one page of the CVEs that a table ties to the selected packages, most urgent first. */
async function readCvePage(
  context: ReadContext,
  table: "pkgset_mappings" | "pkgset_name_matches",
  request: ExposureRequest,
) {
  const database = await context.generation.database();
  const values = parametersOf(request);
  const matching = `FROM ${table} SEMI JOIN ${SELECTED_PACKAGES} USING (attr, channel) WHERE ${verdictFilter(request.verdict)}`;
  const [counts] = await database.rows<{ total: number }>(
    `SELECT count(DISTINCT cve_id)::DOUBLE AS total ${matching}`,
    values,
  );
  const rows = await database.rows<ExposureRow>(
    `SELECT cve_id AS cve, coalesce(title, description[:200]) AS title, severity, cve_id IN (SELECT cve_id FROM kev) AS kev, packages[:${MAX_PACKAGES}] AS packages
     FROM (SELECT cve_id, bool_or(${IN_RANGE}) AS concerning, list_sort(list({attr: attr, channel: channel, version: version, verdict: verdict, fixedIn: fixed_in, patched: patched})) AS packages ${matching} GROUP BY 1)
     JOIN cves ON id = cve_id ORDER BY concerning DESC, kev DESC, list_position([${SEVERITIES.map(literal).join()}], severity), published_at DESC, cve DESC LIMIT $4 OFFSET $5`,
    [...values, request.limit, request.offset],
  );
  const canTellKev = (cve: string): boolean =>
    sourceCondition(context, "kev").loaded && !unreadableKevEntries(context.generation)(cve);
  const cves = rows.map((row) => ({
    ...row,
    kev: row.kev || (canTellKev(row.cve) ? false : null),
    packages: row.packages.map(withWireChannel),
  }));
  return { total: counts?.total ?? 0, cves };
}

/** Returns null when no stored channel has the attribute, maintainer or channel name that was asked for. */
export async function readExposureList(context: ReadContext, request: ExposureRequest) {
  requireMapped(context);
  const database = await context.generation.database();
  const values = parametersOf(request);
  const [found] = await database.rows<{ attributes: number }>(
    `SELECT count(DISTINCT attr)::DOUBLE AS attributes FROM ${SELECTED_PACKAGES}`,
    values,
  );
  if (!found?.attributes) return null;
  const { total, cves } = await readCvePage(context, "pkgset_mappings", request);
  // Over a whole channel, the name-only matches are mostly other projects.
  const isForPackages = (request.attribute ?? request.maintainer) !== undefined;
  const unconfirmed = isForPackages
    ? { ...(await readCvePage(context, "pkgset_name_matches", request)), note: UNCONFIRMED_NOTE }
    : undefined;
  const knownVulnerabilities = await database.rows<{ attr: string; channel: string; notes: string[] }>(
    `SELECT attr, channel, known_vulnerabilities AS notes FROM ${SELECTED_PACKAGES} WHERE known_vulnerabilities IS NOT NULL ORDER BY 1, 2 LIMIT 1000`,
    values,
  );
  return {
    attributes: found.attributes,
    total,
    offset: request.offset,
    cves,
    unconfirmed,
    knownVulnerabilities: knownVulnerabilities.map(withWireChannel),
    mapping: isMapDue(context.generation.manifest) ? "pending" : "current",
    note: total === 0 ? NO_PROOF : `${CANDIDATE_NOTE} ${NO_PROOF}`,
    coverage: describeCoverage(context, ["cvelist", "nvd", "pkgset", "kev"]),
  };
}

/** Says why no package fits a request, and what would. */
export async function explainNoPackages({ generation }: ReadContext, request: ExposureRequest): Promise<string> {
  const database = await generation.database();
  const [attribute = null, maintainer = null, channel = null] = parametersOf(request);
  const channels = channelFiles(generation.manifest).map(({ label }) => label);
  const exists = async (values: (string | null)[]): Promise<boolean> =>
    (await database.rows(`${SELECTED_PACKAGES} LIMIT 1`, values)).length > 0;
  if (channel !== null && !channels.includes(channel))
    return `The channel ${shorten(channel, 60)} is not stored. The channels are ${channels.join(", ")}.`;
  if (maintainer !== null && !(await exists([null, maintainer, null])))
    return `No package has a maintainer with the GitHub login ${shorten(maintainer, 60)}.`;
  if (attribute === null || (await exists([attribute, null, null]))) return "No package fits all of these together.";
  const similar = await database.rows<{ attr: string }>(
    "SELECT DISTINCT attr FROM pkgset_packages WHERE contains(lower(attr), $1) ORDER BY length(attr), attr LIMIT 5",
    [attribute],
  );
  const suggestion = similar.length > 0 ? ` Similar ones are ${similar.map(({ attr }) => attr).join(", ")}.` : "";
  return `No stored channel has the attribute ${shorten(attribute, 60)}.${suggestion}`;
}
