import { Type } from "@sinclair/typebox";
import { GITHUB } from "../../domain/claims/providers.js";
import { badRequest, messageOf } from "../../domain/common/errors.js";
import { parsePurl } from "../../domain/matching/ecosystems/purl.js";
import { targetOf } from "../../domain/scan/targets.js";
import {
  findingsIn,
  lookUpByShortName,
  lookUpPackage,
  newestFirst,
  packageIndex,
  type PackageResult,
  verdictOn,
  vulnerabilityView,
} from "../../features/packages/lookup.js";
import { packageMatches } from "../../features/packages/matches.js";
import { ADVISORY_SOURCES } from "../../features/packages/stored/read.js";
import { scanTargets } from "../../features/scans/scan.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { Count, envelope, mapOf, MaybeText, oneOf, Severity, Text, Texts } from "../wire/common.js";
import { Component, Finding, PackageCoverage, stamp, verdict, Vulnerability } from "../wire/packages.js";
import { NOT_LOADED } from "./cve-lookup.js";

const Name = Type.String({ description: "A package's name. Its slashes may be encoded or raw", examples: ["lodash"] });
const ecosystem = Type.Optional(
  Type.String({ minLength: 1, description: "Such as npm, pip or Debian:12. Without it, or with `all`, every one" }),
);
const version = Type.Optional(Type.String({ description: "Without it, every advisory of the package" }));
const Vulnerabilities = Type.Array(Vulnerability);

const byName = {
  method: "GET",
  query: Type.Object({ ecosystem, version }),
  errors: { 422: "The ecosystem or release is not one that can be checked", ...NOT_LOADED },
  cacheSeconds: 900,
} as const;

/** Builds a look-up from a name and a query. The ecosystem `all` and the version `any` mean no filter. */
function packageRequest(name: string, query: { ecosystem?: string; version?: string }) {
  // A version never holds a space, but an unencoded plus sign arrives as one.
  const asked = query.version?.trim().replaceAll(" ", "+");
  return {
    name,
    ecosystem: query.ecosystem?.toLowerCase() === "all" ? undefined : query.ecosystem,
    version: asked === "" || asked === "any" ? undefined : asked,
  };
}

const listVulnerabilities = (result: PackageResult) =>
  result.hits.toSorted(newestFirst).map((hit) => vulnerabilityView(hit, result));
const withHits = (results: PackageResult[]): PackageResult[] => results.filter(({ hits }) => hits.length > 0);

const osvByPackage = defineRoute({
  ...byName,
  path: "/osv/*package",
  operationId: "getPackageAdvisories",
  summary: "The OSV records that affect a package",
  params: Type.Object({ package: Name }),
  response: envelope({
    data: Type.Object({
      package: Text,
      ecosystem: Text,
      version: Text,
      vulnerabilities: Type.Union([Vulnerabilities, mapOf(Vulnerabilities, "By ecosystem")]),
      ...verdict,
    }),
  }),
  handle({ params, query, context }) {
    const request = packageRequest(params.package, query);
    const results = lookUpPackage(context, request);
    const vulnerabilities =
      request.ecosystem === undefined
        ? Object.fromEntries(withHits(results).map((result) => [result.ecosystem, listVulnerabilities(result)]))
        : results.flatMap(listVulnerabilities);
    const asked = { package: request.name, ecosystem: request.ecosystem ?? "all", version: request.version ?? "any" };
    return { members: { data: { ...asked, vulnerabilities, ...verdictOn(context, request, results) } } };
  },
});

const vulnsByPackage = defineRoute({
  ...byName,
  path: "/vulns/*package",
  operationId: "matchPackage",
  summary: "The CVEs that match a package's name in any ecosystem, each with a confidence",
  params: Type.Object({ package: Name }),
  response: envelope({
    data: Type.Object({
      package: Text,
      version: Text,
      matches: Type.Array(
        Type.Object({
          cve: Type.String({ description: "The advisory's id where there is no CVE" }),
          confidence: oneOf(["high", "medium", "low"]),
          source: oneOf(["pkgset-tracker", ...ADVISORY_SOURCES, GITHUB]),
          severity: Severity,
          title: Text,
          affectedVersions: Text,
          fixedIn: MaybeText,
          lowestClearVersion: MaybeText,
          references: Texts,
          ecosystem: Text,
          package: Text,
          advisories: Texts,
        }),
      ),
      osvMatches: mapOf(Count, "Records by ecosystem"),
      ...verdict,
    }),
  }),
  handle({ params, query, context }) {
    const request = packageRequest(params.package, query);
    return {
      members: {
        data: { package: request.name, version: request.version ?? "any", ...packageMatches(context, request) },
      },
    };
  },
});

const searchPackage = defineRoute({
  ...byName,
  path: "/search/package/*name",
  operationId: "searchPackage",
  tool: { name: "find_package_vulnerabilities" },
  summary: "The findings of every package that has this name, or ends in it",
  params: Type.Object({ name: Name }),
  response: envelope({
    data: Type.Object({
      package: Text,
      total: Count,
      results: Type.Array(Type.Composite([Finding, Type.Object({ ecosystem: Text, package: Text })])),
      ...verdict,
    }),
  }),
  handle({ params, query, context }) {
    const request = packageRequest(params.name, query);
    const found = [...lookUpPackage(context, request), ...lookUpByShortName(context, request)];
    const results = found.flatMap((result) =>
      findingsIn(context, result).map((finding) => ({ ecosystem: result.ecosystem, package: result.name, ...finding })),
    );
    return {
      members: {
        data: { package: request.name, total: results.length, results, ...verdictOn(context, request, found) },
      },
    };
  },
});

const packageHistory = defineRoute({
  ...byName,
  path: "/package/*name/history",
  operationId: "getPackageHistory",
  summary: "Every OSV record of a package, newest first",
  params: Type.Object({ name: Name }),
  response: envelope({
    data: Type.Object({
      package: Text,
      ecosystem: Text,
      total: Count,
      vulnerabilities: Type.Array(Type.Composite([Vulnerability, Type.Object({ ecosystem: Text })])),
      ...verdict,
    }),
  }),
  handle({ params, query, context }) {
    const request = packageRequest(params.name, query);
    const results = lookUpPackage(context, request);
    const hits = results.flatMap((result) => result.hits.map((hit) => ({ ...hit, result }))).sort(newestFirst);
    const vulnerabilities = hits.map((hit) => ({
      ecosystem: hit.result.ecosystem,
      ...vulnerabilityView(hit, hit.result),
    }));
    const asked = { package: request.name, ecosystem: request.ecosystem ?? "all" };
    return {
      members: { data: { ...asked, total: hits.length, vulnerabilities, ...verdictOn(context, request, results) } },
    };
  },
});

const packageCves = defineRoute({
  ...byName,
  path: "/graph/package/*name/vulns",
  operationId: "getPackageCves",
  summary: "The CVEs that affect a package",
  params: Type.Object({ name: Name }),
  response: envelope({
    data: Type.Object({
      package: Text,
      ecosystem: Text,
      count: Count,
      cves: Texts,
      vulnerabilities: Type.Array(Finding),
      ...verdict,
    }),
  }),
  handle({ params, query, context }) {
    const request = packageRequest(params.name, query);
    const results = lookUpPackage(context, request);
    const vulnerabilities = results.flatMap((result) => findingsIn(context, result));
    const cves = [...new Set(vulnerabilities.flatMap((finding) => finding.cves))];
    const asked = { package: request.name, ecosystem: request.ecosystem ?? "all" };
    return {
      members: {
        data: {
          ...asked,
          count: vulnerabilities.length,
          cves,
          vulnerabilities,
          ...verdictOn(context, request, results),
        },
      },
    };
  },
});

const otherGraphs = defineRoute({
  method: "GET",
  path: "/graph/*query",
  operationId: "queryGraph",
  summary: "Always 503: there is no graph backend beyond the package route",
  params: Type.Object({ query: Type.String({ examples: ["stats"] }) }),
  errors: { 503: "GRAPH_UNAVAILABLE" },
  response: envelope({}),
  handle() {
    throw new ApiError(503, "Of the graph routes, only /graph/package/{name}/vulns is served", {
      code: "GRAPH_UNAVAILABLE",
    });
  },
});

const index = defineRoute({
  method: "GET",
  path: "/packages/index",
  operationId: "listPackages",
  summary: "Every package name that has an advisory",
  errors: NOT_LOADED,
  cacheSeconds: 3600,
  response: envelope({
    count: Count,
    packages: Texts,
    ecosystems: mapOf(Count, "Names by ecosystem"),
    coverage: PackageCoverage,
  }),
  handle: async ({ context }) => ({ members: await packageIndex(context) }),
});

const byPurl = defineRoute({
  method: "GET",
  path: "/purl/*purl",
  operationId: "checkPurl",
  tool: { name: "check_package" },
  summary: "The findings of one package URL",
  params: Type.Object({
    purl: Type.String({
      description: "Encoded, or raw with its qualifiers as the query",
      examples: ["pkg:npm/lodash@4.17.20"],
    }),
  }),
  errors: NOT_LOADED,
  cacheSeconds: 900,
  response: envelope({ data: Component, ...stamp }),
  handle({ params, queryString, context }) {
    const purl = queryString === "" || params.purl.includes("?") ? params.purl : `${params.purl}?${queryString}`;
    try {
      parsePurl(purl);
    } catch (error) {
      throw badRequest(messageOf(error));
    }
    const { components, generation, sample, coverage, doubts } = scanTargets(context, [
      targetOf({ purl, name: null, version: null, ref: null }),
    ]);
    return { members: { data: components[0], generation, sample, coverage, doubts } };
  },
});

export const PACKAGE_ROUTES = [
  osvByPackage,
  vulnsByPackage,
  byPurl,
  index,
  searchPackage,
  packageHistory,
  packageCves,
  otherGraphs,
];
