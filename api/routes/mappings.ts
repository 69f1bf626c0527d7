import { Type } from "@sinclair/typebox";
import { badRequest, NotBuilt } from "../../domain/common/errors.js";
import { instant } from "../../domain/common/time.js";
import { IDENTITIES } from "../../domain/nixpkgs/packages.js";
import { VERDICTS } from "../../domain/nixpkgs/packages.js";
import { readDossier } from "../../features/cves/dossier/index.js";
import { findCve } from "../../features/cves/lookup.js";
import { readAheadList, MAX_AHEAD, requireMapped } from "../../features/nixpkgs/ahead.js";
import { readExposureList } from "../../features/nixpkgs/exposure.js";
import { mappingAsOsv, osvFeed } from "../../features/nixpkgs/osv-record.js";
import { describeCoverage } from "../../features/status/coverage.js";
import { ApiError, recodeUnreadableData } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { requireCveId } from "../http/validation.js";
import { Count, Coverage, envelope, MaybeText, nullable, oneOf, Severity, Text, Texts, Time } from "../wire/common.js";
import { CveParams } from "../wire/cve.js";
import { AttributeName, candidateRow, IssueBrief, paging } from "../wire/nixpkgs.js";
import { NOT_LOADED, unknownCve } from "./cve-lookup.js";

const MaybeCount = nullable(Count);

const ahead = defineRoute({
  method: "GET",
  path: "/distro/ahead",
  operationId: "listAhead",
  summary: "New CVEs that concern a Nixpkgs attribute, with a verdict for each channel",
  query: Type.Object({
    tracked: Type.String({ default: "all", description: "all, no or yes: whether a tracker issue names the CVE" }),
    inRange: Type.Boolean({ default: false }),
    since: Type.Optional(Type.String({ description: "An ISO 8601 date, in place of the last 30 days" })),
    ...paging(MAX_AHEAD, MAX_AHEAD),
  }),
  errors: { 503: "NOT_BUILT or STORE_UNAVAILABLE" },
  cacheSeconds: 300,
  response: envelope({
    data: Type.Object({
      entries: Type.Array(
        Type.Object({
          cveId: Text,
          publishedAt: Time,
          publishedAtSource: Text,
          publicAdvisory: nullable(Type.Object({ id: MaybeText, publishedAt: Time, source: Text })),
          mappedAt: Time,
          severity: Severity,
          summary: Text,
          candidates: Type.Array(Type.Object({ identity: oneOf(IDENTITIES), derivedFrom: Text, ...candidateRow }), {
            maxItems: 12,
          }),
          candidateCount: Count,
          candidatesTruncated: Type.Boolean(),
          inAffectedRange: Type.Boolean(),
          tracker: nullable(IssueBrief),
          trackerCheckedAt: Type.Optional(Time),
          leadHours: Type.Optional(Type.Number()),
        }),
      ),
      counts: Type.Object({
        listed: Count,
        untracked: MaybeCount,
        inAffectedRange: Count,
        trackedLater: MaybeCount,
        trackedFirst: MaybeCount,
      }),
      nameOnlySkipped: Count,
      total: Count,
      since: Time,
      updatedAt: Time,
      trackerReadAt: nullable(Time),
      trackerListedAt: nullable(Time),
      coverage: Type.Object({
        queue: Type.Object({
          pending: MaybeCount,
          complete: Type.Boolean(),
          oldestQueuedAt: nullable(Time),
          observedAt: Time,
          atRisk: Count,
          note: Text,
        }),
        processing: Type.Object({ mapped: Count, kept: Count, notMapped: Count, failed: Count, note: Text }),
        retentionDays: Count,
        maxListedEntries: Count,
        exhaustive: Type.Boolean(),
        warning: Text,
        sources: Coverage,
      }),
      method: Text,
    }),
  }),
  async handle({ query, context }) {
    if (!["all", "no", "yes"].includes(query.tracked))
      throw new ApiError(400, 'The parameter "tracked" must be all, no or yes', { code: "BAD_FILTER" });
    const since = query.since === undefined ? null : instant(query.since);
    if (since === null && query.since !== undefined)
      throw new ApiError(400, 'The parameter "since" must be an ISO 8601 date', { code: "BAD_FILTER" });
    const data = await readAheadList(context, { ...query, since }).catch((error: unknown) => {
      throw recodeUnreadableData("STORE_UNAVAILABLE", error);
    });
    return { members: { data } };
  },
});

export const ExposureQuery = Type.Object({
  attribute: Type.Optional(AttributeName),
  maintainer: Type.Optional(Type.String({ description: "A GitHub login" })),
  channel: Type.Optional(Text),
  verdict: oneOf(["open", "all", ...VERDICTS], {
    default: "open",
    description: "`open` is in range or unknown, and not patched",
  }),
  ...paging(100, 1000),
});

const ExposedCves = Type.Array(
  Type.Object({
    cve: Text,
    title: MaybeText,
    severity: Severity,
    kev: nullable(Type.Boolean()),
    packages: Type.Array(
      Type.Object({
        attr: Text,
        channel: Text,
        version: Text,
        verdict: oneOf(VERDICTS),
        fixedIn: MaybeText,
        patched: MaybeText,
      }),
    ),
  }),
);

const exposure = defineRoute({
  method: "GET",
  path: "/distro/exposure",
  operationId: "listExposure",
  summary: "The CVEs of a Nixpkgs attribute, maintainer or channel, whatever their age, most urgent first",
  tool: { name: "list_nixpkgs_cves" },
  query: ExposureQuery,
  strictQuery: true,
  errors: { 404: "No stored channel has such a package", 422: "An unknown filter", ...NOT_LOADED },
  cacheSeconds: 300,
  response: envelope({
    data: Type.Object({
      attributes: Count,
      total: Count,
      cves: ExposedCves,
      unconfirmed: Type.Optional(
        Type.Object(
          { total: Count, cves: ExposedCves, note: Text },
          { description: "The CVEs that match only by name" },
        ),
      ),
      knownVulnerabilities: Type.Array(Type.Object({ attr: Text, channel: Text, notes: Texts })),
      mapping: oneOf(["current", "pending"]),
      note: Text,
      coverage: Coverage,
    }),
  }),
  async handle({ query, context }) {
    if ((query.attribute ?? query.maintainer ?? query.channel) === undefined)
      throw badRequest("Give attribute, maintainer or channel");
    const data = await readExposureList(context, query);
    if (!data)
      throw new ApiError(404, "No stored channel has a package that fits", {
        code: "NOT_FOUND",
        coverage: describeCoverage(context, ["pkgset"]),
      });
    return { members: { data } };
  },
});

const OsvRecord = Type.Object({
  id: Type.String({ pattern: "^x_" }),
  modified: Time,
  affected: Type.Array(Type.Object({ versions: Texts })),
});

const asOsv = defineRoute({
  method: "GET",
  path: "/cve/:id/osv",
  operationId: "getMappingAsOsv",
  summary: "A CVE's Nixpkgs candidates as an OSV record",
  params: Type.Object({ id: { ...CveParams.properties.id, examples: ["CVE-2024-3094"] } }),
  errors: { 404: "CVE_UNKNOWN, or NOT_MAPPED: no attribute was identified", ...NOT_LOADED },
  cacheSeconds: 900,
  response: OsvRecord,
  handle({ params, context, services }) {
    const id = requireCveId(params.id);
    requireMapped(context);
    const record = mappingAsOsv(context, id, services.settings.baseUrl);
    if (record) return { document: record };
    const cve = findCve(context, id);
    if (!cve) throw unknownCve(context, id, { kind: "unchecked", reason: "this route does not ask" });
    const { mapping, nameOnlySkipped } = readDossier(context, cve, services.settings.baseUrl).pkgset;
    if (mapping === "pending") throw new NotBuilt("This CVE has not been mapped yet.");
    throw new ApiError(404, "No Nixpkgs attribute could be identified as this CVE's project", {
      code: "NOT_MAPPED",
      hint: "That is no proof that none is affected.",
      nameOnlySkipped,
    });
  },
});

const feed = defineRoute({
  method: "GET",
  path: "/feed/osv/pkgset",
  operationId: "getMappingFeed",
  summary: "Every CVE with a channel's version in range, as OSV records",
  query: Type.Object(paging(1000, 5000)),
  errors: NOT_LOADED,
  cacheSeconds: 900,
  response: Type.Object({
    count: Count,
    total: Count,
    next: MaybeText,
    vulns: Type.Array(OsvRecord),
    coverage: Coverage,
  }),
  handle: async ({ query, context, services }) => ({
    document: await osvFeed(context, query, services.settings.baseUrl),
  }),
});

export const MAPPING_ROUTES = [ahead, exposure, asOsv, feed];
