import { Type } from "@sinclair/typebox";
import { cveId, usualSpelling } from "../../domain/ids.js";
import { object } from "../../domain/json.js";
import { aliasGroup, findAdvisory, knownUnder, type StoredAdvisory } from "../../warehouse/answers/advisories.js";
import { coverageOf, requireLoaded, type View } from "../../warehouse/answers/coverage.js";
import { findCve } from "../../warehouse/answers/cve-lookup.js";
import { advisoryView } from "../../warehouse/cve-views.js";
import { isQuarantined, recordOf } from "../../warehouse/records.js";
import { ApiError, badRequest } from "../errors.js";
import { defineRoute } from "../route.js";
import { Coverage, envelope, Hash, nullable, Text, Texts, Time } from "../schemas/common.js";
import { AdvisorySummary } from "../schemas/cve.js";
import { NOT_LOADED } from "./cve-lookup.js";

const MAX_ID_LENGTH = 100;

export const AdvisoryParams = Type.Object({
  id: Type.String({ description: "An advisory's id, in any letter case", examples: ["GHSA-jfh8-c2jp-5v3q"] }),
});
export const ADVISORY_ERRORS = { 404: "No stored advisory has this id", ...NOT_LOADED };

function absent(view: View, id: string): ApiError {
  if (isQuarantined(view.snapshot, "osv", usualSpelling(id)))
    return new ApiError(503, "This record is quarantined: it could not be read", { code: "SOURCE_UNAVAILABLE" });
  const others = knownUnder(view.snapshot, id).map((advisory) => advisory.id);
  const message = `Vulnerability not found${others.length > 0 ? `, but the following aliases were: ${others.join(", ")}` : ""}`;
  return new ApiError(404, message, { code: "NOT_INDEXED", coverage: coverageOf(view, ["osv"]) });
}

function checkId(view: View, id: string): void {
  if (id.length > MAX_ID_LENGTH) throw badRequest("ID is too long");
  requireLoaded(view, "osv");
}

export function requireAdvisory(view: View, id: string): StoredAdvisory {
  checkId(view, id);
  const stored = findAdvisory(view.snapshot, id);
  if (!stored) throw absent(view, id);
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
  handle({ params, view }) {
    const { hash, advisory } = requireAdvisory(view, params.id);
    return {
      members: {
        data: object(recordOf(view.snapshot, hash)),
        derived: advisoryView(advisory),
        hash,
        coverage: coverageOf(view, ["osv"]),
      },
    };
  },
});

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
  handle({ params, view }) {
    checkId(view, params.id);
    const cve = cveId(params.id);
    const alone = (id: string) => ({
      id,
      aliases: [],
      cves: [id],
      upstream: [],
      related: [],
      namedBy: [],
      withdrawn: null,
      truncated: false,
    });
    const group = aliasGroup(view.snapshot, params.id) ?? (cve !== null && findCve(view, cve) ? alone(cve) : null);
    if (!group) throw absent(view, params.id);
    return { members: { data: { ...group, coverage: coverageOf(view, ["osv"]) } } };
  },
});

export const ADVISORY_ROUTES = [osvDetails, aliases];
