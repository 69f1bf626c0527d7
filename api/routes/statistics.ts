import { type TProperties, Type } from "@sinclair/typebox";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { BadInput, NotLoaded } from "../../domain/common/errors.js";
import { knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { recentAdvisories } from "../../features/packages/recent-advisories.js";
import { readComputedAnswer } from "../../features/statistics/computed.js";
import { describeCoverage, requireAdvisories } from "../../features/status/coverage.js";
import { recentGitHubAdvisories } from "../../sources/clients/github/advisories.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import {
  Count,
  Coverage,
  envelope,
  mapOf,
  MaybeText,
  nullable,
  Score,
  Severity,
  Text,
  Texts,
  Time,
} from "../wire/common.js";
import { computedRoute, computedMetadata } from "./computed.js";
import { NOT_LOADED } from "./cve-lookup.js";

export const BySeverity = Type.Object(Object.fromEntries(SEVERITIES.map((severity) => [severity, Count])));
const sourceSection = (fields: TProperties) =>
  nullable(Type.Object(fields, { description: "Null when its source has not been loaded" }));
const CountsByName = nullable(mapOf(Count));
const rate = { total: Count, withFix: Count, fixRate: nullable(Type.Number({ description: "In percent" })) };
const ecosystemRow = {
  ecosystem: Text,
  advisories: Count,
  packages: Count,
  withFix: Count,
  malicious: Count,
  severityCounts: BySeverity,
};

const COMPUTED_ROUTES = [
  computedRoute({
    name: "stats",
    path: "/stats",
    operationId: "getStats",
    summary: "How much of everything the store holds",
    cacheSeconds: 2 * 3600,
    sources: ["cvelist", "osv", "kev", "epss", "exploits", "tracker"],
    fields: {
      cves: sourceSection({ total: Count, byAvailability: mapOf(Count), bySeverity: BySeverity }),
      advisories: sourceSection({ total: Count, bySource: mapOf(Count), bySeverity: BySeverity }),
      packages: sourceSection({ total: Count, ecosystems: Count }),
      kev: sourceSection({ total: Count, ransomware: Count }),
      epss: sourceSection({ scored: Count, highRisk: Count, date: Text }),
      exploits: sourceSection({ total: Count, cves: Count }),
      trackerIssues: sourceSection({ total: Count, byState: mapOf(Count) }),
    },
  }),
  computedRoute({
    name: "ecosystems",
    path: "/ecosystem-stats",
    operationId: "getEcosystemStats",
    summary: "Advisories, packages, fixes and severities by ecosystem",
    cacheSeconds: 24 * 3600,
    sources: ["osv"],
    fields: { ecosystems: nullable(Type.Array(Type.Object(ecosystemRow))) },
  }),
  computedRoute({
    name: "severity-breakdown",
    path: "/severity-breakdown",
    operationId: "getSeverityBreakdown",
    summary: "CVEs, advisories and KEV entries by severity",
    sources: ["cvelist", "osv", "kev"],
    fields: {
      cves: nullable(BySeverity),
      advisories: nullable(BySeverity),
      kev: nullable(BySeverity),
      byYear: nullable(Type.Array(Type.Object({ year: Count, severityCounts: BySeverity }))),
    },
  }),
  computedRoute({
    name: "fix-rate",
    path: "/fix-rate",
    operationId: "getFixRate",
    summary: "The share of advisories that name a fix",
    sources: ["osv"],
    fields: {
      overall: sourceSection(rate),
      byEcosystem: nullable(Type.Array(Type.Object({ ecosystem: Text, ...rate }))),
      bySeverity: nullable(Type.Array(Type.Object({ severity: Severity, ...rate }))),
    },
  }),
  computedRoute({
    name: "data-quality",
    path: "/data-quality/stats",
    operationId: "getDataQuality",
    summary: "How complete the published CVEs are",
    sources: ["cvelist"],
    fields: {
      total: nullable(Count),
      averageScore: nullable(Type.Number()),
      grades: CountsByName,
      missingFields: CountsByName,
      conflicts: CountsByName,
      nvdStatus: CountsByName,
      quarantined: mapOf(Count),
    },
  }),
  computedRoute({
    name: "trending",
    path: "/trending",
    operationId: "getTrending",
    summary: "The CVEs with the most new signs of exploitation",
    limit: "search",
    sources: ["kev", "epss", "exploits"],
    fields: {
      windowDays: Count,
      epssSince: MaybeText,
      items: Type.Array(
        Type.Object({
          cve: Text,
          title: MaybeText,
          severity: Severity,
          kevAdded: MaybeText,
          epssRise: nullable(Type.Number()),
          newExploits: nullable(Count),
          score: Type.Number(),
        }),
      ),
    },
  }),
];

const ecosystemSeverity = defineRoute({
  method: "GET",
  path: "/ecosystem-severity/:ecosystem",
  operationId: "getEcosystemSeverity",
  summary: "One ecosystem's advisories by severity",
  params: Type.Object({ ecosystem: Type.String({ examples: ["npm"] }) }),
  errors: { 422: "There is no such ecosystem", ...NOT_LOADED },
  cacheSeconds: 1800,
  response: envelope({ data: Type.Object({ ...ecosystemRow, ...computedMetadata }) }),
  handle({ params, context }) {
    requireAdvisories(context);
    const { ecosystems, ...metadata } = readComputedAnswer(context, "ecosystems");
    const known = knownEcosystem(params.ecosystem.trim());
    const row = ecosystems?.find(({ ecosystem }) => ecosystem === (known?.name ?? params.ecosystem));
    if (row) return { members: { data: { ...row, ...metadata, coverage: describeCoverage(context, ["osv"]) } } };
    throw known
      ? new NotLoaded(`No ${known.name} advisories have been loaded and counted yet.`)
      : new BadInput("unsupported", "This is not an ecosystem of OSV. Give it without a release.");
  },
});

const recent = defineRoute({
  method: "GET",
  path: "/recent-advisories",
  operationId: "listRecentAdvisories",
  summary: "The advisories that were published in the last hours",
  query: Type.Object({
    hours: Type.Integer({ minimum: 1, maximum: 24 * 366, default: 12 }),
    limit: Type.Integer({ minimum: 1, maximum: 500, default: 100 }),
  }),
  errors: NOT_LOADED,
  cacheSeconds: 600,
  response: envelope({
    data: Type.Object({
      hours: Count,
      count: Count,
      total: Count,
      advisories: Type.Array(
        Type.Object({
          id: Text,
          source: Text,
          summary: MaybeText,
          severity: Severity,
          cvssScore: nullable(Score),
          publishedAt: Time,
          aliases: Texts,
          ecosystems: Texts,
        }),
      ),
      coverage: Coverage,
    }),
  }),
  handle: async ({ query, context }) => ({
    members: { data: await recentAdvisories(context, query.hours, query.limit) },
  }),
});

const ghsa = defineRoute({
  method: "GET",
  path: "/ghsa",
  operationId: "listForgeAdvisories",
  summary: "GitHub's newest advisories, read live with this server's token",
  query: Type.Object({ limit: Type.Integer({ minimum: 1, maximum: 100, default: 30 }) }),
  errors: { 502: "GitHub failed", 503: "This server has no GitHub token, or is offline" },
  cacheSeconds: 600,
  response: envelope({
    data: Type.Object({
      count: Count,
      advisories: Type.Array(
        Type.Object({
          id: Text,
          cve: MaybeText,
          summary: MaybeText,
          severity: Severity,
          publishedAt: nullable(Time),
          url: Text,
        }),
      ),
    }),
  }),
  async handle({ query, services: { upstreams } }) {
    if (upstreams.github.token === null)
      throw new ApiError(503, "This needs a GitHub token; set --github-token", {
        code: "SOURCE_UNAVAILABLE",
        upstream: "GitHub",
      });
    const advisories = await upstreams.ask("GitHub", () => recentGitHubAdvisories(upstreams.github, query.limit));
    return { members: { data: { count: advisories.length, advisories } } };
  },
});

export const STATISTICS_ROUTES = [...COMPUTED_ROUTES, ecosystemSeverity, recent, ghsa];
