import { type TSchema, Type } from "@sinclair/typebox";
import { HEALTH_GRADES, TIERS } from "../../domain/nixpkgs/estimates.js";
import { readComputedAnswer } from "../../features/statistics/computed.js";
import { describeCoverage } from "../../features/status/coverage.js";
import { defineRoute, type Route } from "../http/route.js";
import { Count, Coverage, envelope, mapOf, MaybeText, nullable, oneOf, Severity, Text } from "../wire/common.js";
import { AttributeName } from "../wire/nixpkgs.js";
import { computedRoute } from "./computed.js";
import { NOT_LOADED } from "./cve-lookup.js";

const Percent = Type.Number({ minimum: 0, maximum: 100 });
const Tier = oneOf(TIERS);
const Impact = Type.Object({
  rdeps: nullable(Count),
  tier: Tier,
  category: Text,
  impactScore: Percent,
  riskScore: Percent,
  cveCount: Count,
  cves: Type.Array(Text, { maxItems: 10 }),
  maxSeverity: nullable(Severity),
  maxEpss: nullable(Type.Number()),
  issueCount: Count,
  source: oneOf(["curated", "issue_body", "graph", "default"]),
  estimate: Type.Boolean(),
});
const Health = Type.Object({
  score: Percent,
  grade: oneOf(HEALTH_GRADES),
  isOrphaned: Type.Boolean(),
  maintainerCount: Count,
  avgFixDays: nullable(Type.Number()),
  openIssueCount: Count,
});
const Prediction = Type.Object({
  estimatedDays: Type.Integer({ minimum: 1, maximum: 180 }),
  confidence: Type.Integer({ minimum: 10, maximum: 90 }),
  etaDate: Text,
  range: Type.Object({ low: Text, high: Text }),
  factors: Type.Array(
    Type.Object({
      signal: Text,
      impact: oneOf(["strong_accelerator", "accelerator", "decelerator", "strong_decelerator"]),
      detail: Text,
    }),
  ),
  package: MaybeText,
  issueNumber: Count,
});

const REQUIRED_SOURCES = { "rebuild-impact": ["tracker"], "package-health": ["tracker", "pkgset"] };

/** Defines a route that serves one package's entry of a precomputed answer, or null if it has none. */
function packageRoute(
  name: keyof typeof REQUIRED_SOURCES,
  operationId: string,
  summary: string,
  schema: TSchema,
): Route {
  return defineRoute({
    method: "GET",
    path: `/${name}/:name`,
    operationId,
    summary,
    params: Type.Object({ name: AttributeName }),
    errors: NOT_LOADED,
    cacheSeconds: 1800,
    response: envelope({ data: nullable(schema), coverage: Coverage }),
    handle({ params, context }) {
      const { packages } = readComputedAnswer(context, name, REQUIRED_SOURCES[name]);
      return {
        members: {
          data: Object.hasOwn(packages, params.name) ? packages[params.name] : null,
          coverage: describeCoverage(context, REQUIRED_SOURCES[name]),
        },
      };
    },
  });
}

export const ESTIMATE_ROUTES = [
  computedRoute({
    name: "rebuild-impact",
    path: "/rebuild-impact",
    operationId: "getRebuildImpact",
    summary: "How much a patch to each core or affected package would rebuild",
    sources: REQUIRED_SOURCES["rebuild-impact"],
    fields: {
      packages: mapOf(Impact),
      totalPackages: Count,
      summary: Type.Object(Object.fromEntries(TIERS.map((tier) => [tier, Count]))),
      topRisk: Type.Array(
        Type.Object({
          package: Text,
          riskScore: Percent,
          tier: Tier,
          rdeps: nullable(Count),
          cveCount: Count,
          maxSeverity: Severity,
        }),
      ),
      curatedBasis: Text,
    },
  }),
  packageRoute(
    "rebuild-impact",
    "getPackageImpact",
    "One package's rebuild impact; null says nothing about its dependents",
    Impact,
  ),
  computedRoute({
    name: "fix-etas",
    path: "/fix-etas",
    operationId: "getFixEtas",
    summary: "Estimated fix dates for the CVEs of open Nixpkgs issues",
    sources: ["tracker"],
    fields: {
      predictions: mapOf(Prediction),
      population: Type.Literal("open_tracker_issues"),
      issuesConsidered: Count,
      totalPredicted: Count,
      summary: Type.Object({ within7Days: Count, within30Days: Count, within90Days: Count, beyond90Days: Count }),
    },
  }),
  computedRoute({
    name: "package-health",
    path: "/package-health",
    operationId: "getPackageHealth",
    summary: "How well the packages that have had security issues are kept",
    sources: REQUIRED_SOURCES["package-health"],
    needsAll: true,
    fields: {
      packages: mapOf(Health),
      totalPackages: Count,
      unresolvedPackages: Count,
      orphanedCount: Count,
      distribution: mapOf(Count),
    },
  }),
  packageRoute("package-health", "getOnePackageHealth", "One package's health, or null if no issue names it", Health),
];
