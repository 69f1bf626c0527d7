import { Type } from "@sinclair/typebox";
import { cveId, usualSpelling } from "../../domain/claims/ids.js";
import { badRequest } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { findCve } from "../../features/cves/lookup.js";
import { aliasGroup, findAdvisory, knownUnder, type StoredAdvisory } from "../../features/packages/advisories.js";
import { osvRecordText } from "../../features/packages/osv-record.js";
import { ADVISORY_SOURCES } from "../../features/packages/stored/read.js";
import {
  advisorySourcesIn,
  describeCoverage,
  type ReadContext,
  requireAdvisories,
} from "../../features/status/coverage.js";
import { advisoryView } from "../../features/wire/cve.js";
import { isQuarantined } from "../../warehouse/ledger/records.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { Coverage, envelope, Hash, nullable, Text, Texts, Time } from "../wire/common.js";
import { AdvisorySummary } from "../wire/cve.js";
import { NOT_LOADED } from "./cve-lookup.js";
import { skippedEcosystems } from "../../features/packages/advisory-index.js";

const MAX_ID_LENGTH = 100;

export const AdvisoryParams = Type.Object({
  id: Type.String({ description: "An advisory's id, in any letter case", examples: ["GHSA-jfh8-c2jp-5v3q"] }),
});
export const ADVISORY_ERRORS = { 404: "No stored advisory has this id", ...NOT_LOADED };

const advisoryCoverage = (context: ReadContext) =>
  describeCoverage(context, advisorySourcesIn(context.generation.manifest));

/**
 * Returns the error for an id without a readable advisory: a 503 if the record is quarantined, and otherwise a 404 that
 * names any stored advisories with this id as an alias.
 */
function missingAdvisory(context: ReadContext, id: string): ApiError {
  if (ADVISORY_SOURCES.some((source) => isQuarantined(context.generation, source, usualSpelling(id))))
    return new ApiError(503, "This record is quarantined: it could not be read", { code: "SOURCE_UNAVAILABLE" });
  const others = knownUnder(context.generation, id).map((advisory) => advisory.id);
  const aliasNote = others.length > 0 ? `, but the following aliases were: ${others.join(", ")}` : "";
  const fields = { code: "NOT_INDEXED", coverage: advisoryCoverage(context) };
  // OSV's own error body has no room for the coverage, so a header says that the record may be in a skipped ecosystem.
  const headers = skippedEcosystems(context.generation).size > 0 ? { "X-Vulnlake-Doubts": "not_loaded" } : undefined;
  return new ApiError(404, `Vulnerability not found${aliasNote}`, fields, headers);
}

function requireValidLookup(context: ReadContext, id: string): void {
  if (id.length > MAX_ID_LENGTH) throw badRequest("ID is too long");
  requireAdvisories(context);
}

export function requireAdvisory(context: ReadContext, id: string): StoredAdvisory {
  requireValidLookup(context, id);
  const stored = findAdvisory(context.generation, id);
  if (!stored) throw missingAdvisory(context, id);
  return stored;
}

const osvDetails = defineRoute({
  method: "GET",
  path: "/osv-details/:id",
  operationId: "getAdvisory",
  summary: "An OSV record as its publisher wrote it, withdrawn or not",
  params: AdvisoryParams,
  errors: ADVISORY_ERRORS,
  cacheSeconds: 900,
  response: envelope({
    data: Type.Object({ id: Text }, { description: "The OSV record" }),
    derived: AdvisorySummary,
    hash: Hash,
    coverage: Coverage,
  }),
  handle({ params, context }) {
    const { hash, advisory } = requireAdvisory(context, params.id);
    return {
      members: {
        data: object(JSON.parse(osvRecordText(context.generation, { hash, advisory }))),
        derived: advisoryView(advisory),
        hash,
        coverage: advisoryCoverage(context),
      },
    };
  },
});

/** Returns the alias group of a stored CVE that no advisory names, or null if the id is not a stored CVE. */
function groupOfLoneCve(context: ReadContext, givenId: string) {
  const id = cveId(givenId);
  if (id === null || !findCve(context, id)) return null;
  return { id, aliases: [], cves: [id], upstream: [], related: [], namedBy: [], withdrawn: null, truncated: false };
}

const aliases = defineRoute({
  method: "GET",
  path: "/aliases/:id",
  operationId: "getAliases",
  summary: "The other ids of the same flaw, and the CVEs that an advisory names",
  params: AdvisoryParams,
  errors: ADVISORY_ERRORS,
  cacheSeconds: 900,
  response: envelope({
    data: Type.Object({
      id: Text,
      aliases: Texts,
      cves: Texts,
      upstream: Texts,
      related: Texts,
      namedBy: Type.Array(Text, { description: "For a CVE, the notices that name it without being its aliases" }),
      withdrawn: nullable(Time),
      truncated: Type.Boolean(),
      coverage: Coverage,
    }),
  }),
  handle({ params, context }) {
    requireValidLookup(context, params.id);
    const group = aliasGroup(context.generation, params.id) ?? groupOfLoneCve(context, params.id);
    if (!group) throw missingAdvisory(context, params.id);
    return {
      members: {
        data: { ...group, coverage: advisoryCoverage(context) },
      },
    };
  },
});

export const ADVISORY_ROUTES = [osvDetails, aliases];
