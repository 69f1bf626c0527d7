import { Type } from "@sinclair/typebox";
import { MAX_QUERY_LENGTH } from "../../domain/search/query.js";
import { searchRecords } from "../../features/search/index.js";
import { SEARCHABLE_SOURCES } from "../../features/search/request.js";
import { wireListName } from "../../features/wire/names.js";
import { defineRoute } from "../http/route.js";
import { Count, Coverage, envelope, MaybeText, nullable, oneOf, Severity, Text, Texts, Time } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

const day = (description: string) =>
  Type.Optional(Type.String({ description: `YYYY-MM-DD, inclusive. ${description}` }));

export const SearchQuery = Type.Object({
  q: Type.String({
    minLength: 2,
    maxLength: MAX_QUERY_LENGTH,
    description: 'Words, the starts of words, ids and "quoted phrases". All must match',
    examples: ["log4j"],
  }),
  sources: Type.Optional(
    Type.String({ description: `A comma list of ${SEARCHABLE_SOURCES.map(wireListName).join(", ")}` }),
  ),
  sort: Type.Optional(oneOf(["date", "severity", "relevance"])),
  ecosystem: Type.Optional(
    Type.String({ minLength: 1, description: "Only the advisories of this ecosystem, such as npm or Debian:12" }),
  ),
  indexed: Type.Optional(
    Type.Boolean({ description: "Like scope=indexed, or scope=pkgset when the query names Nixpkgs" }),
  ),
  scope: Type.Optional(
    oneOf(["indexed", "pkgset", "nvd"], { description: "Only OSV records, Nixpkgs issues, or NVD's descriptions" }),
  ),
  trackerState: Type.Optional(oneOf(["open", "closed"])),
  limit: Type.Integer({ minimum: 1, maximum: 100, default: 50 }),
  offset: Type.Integer({ minimum: 0, maximum: 100_000, default: 0 }),
  after: day("The first day of publication. Without a scope"),
  before: day("The last day of publication. Without a scope"),
  severity: Type.Optional(Type.String({ description: "A comma list, such as critical,high. Without a scope" })),
  kev: Type.Optional(Type.Boolean({ description: "Whether KEV lists it. It implies group=cve. Without a scope" })),
  group: Type.Optional(
    oneOf(["cve"], { description: "Lists a CVE once, for all the records that are only about it. Without a scope" }),
  ),
  recordedAfter: day("For OSV records"),
  recordedBefore: day("For OSV records"),
  filedAfter: day("For Nixpkgs issues"),
  filedBefore: day("For Nixpkgs issues"),
  publishedAfter: day("With scope=nvd"),
  publishedBefore: day("With scope=nvd"),
});

export const searchRoute = defineRoute({
  method: "GET",
  path: "/search",
  operationId: "search",
  summary: "Full-text search over CVEs, advisories and Nixpkgs issues",
  tool: { name: "search_vulnerabilities", defaults: { sort: "relevance" } },
  query: SearchQuery,
  strictQuery: true,
  errors: { 422: "A filter, or a combination of them, is not supported", ...NOT_LOADED },
  limit: "search",
  cacheSeconds: 1800,
  response: envelope({
    data: Type.Object({
      query: Text,
      scope: Text,
      ecosystem: Text,
      sources: Texts,
      sort: Text,
      offset: Count,
      count: Count,
      total: nullable(Type.Integer({ description: "Null when a searched source is missing or behind" })),
      knownCount: Count,
      partial: Type.Boolean(),
      cveCount: Type.Optional(Count),
      issuesWithoutCves: Type.Optional(Count),
      results: Type.Array(
        Type.Object({
          type: Text,
          id: Text,
          cve_id: MaybeText,
          title: Type.Optional(Text),
          summary: MaybeText,
          severity: Severity,
          published_at: Type.Optional(Time),
          source: Text,
          url: Text,
          kev: Type.Optional(Type.Boolean()),
          malicious: Type.Optional(Type.Boolean()),
        }),
      ),
      coverage: Coverage,
      coverageHealth: Type.Object({ complete: Type.Boolean(), incompleteSources: Texts }),
      dateBasis: Type.Object({ field: Text, note: Text }),
    }),
  }),
  handle({ query, context }) {
    const data = searchRecords(context, query);
    return {
      members: { data },
      transient: data.scope === "indexed" || data.scope === "pkgset",
      cacheSeconds: data.scope === "nvd" ? 300 : undefined,
    };
  },
});
