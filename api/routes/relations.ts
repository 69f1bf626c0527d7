import { Type } from "@sinclair/typebox";
import { usualSpelling } from "../../domain/claims/ids.js";
import { messageOf } from "../../domain/common/errors.js";
import { EDGE_TYPES, NODE_TYPES } from "../../domain/relations/graph.js";
import { toMermaid } from "../../domain/relations/mermaid.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { MAX_DEPTH, MAX_NEIGHBOURS, readRelations } from "../../features/relations/index.js";
import { gitHubAdvisoryRoot, isRelationId, type Root, findRoot } from "../../features/relations/roots.js";
import type { ReadContext } from "../../features/status/coverage.js";
import { gitHubAdvisory } from "../../sources/clients/github/advisories.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import type { Services } from "../http/services.js";
import { Count, Coverage, envelope, mapOf, MaybeText, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

/** Fetches an advisory from GitHub. Returns null for an id that is no GHSA, without a token, and when offline. */
async function fetchGitHubAdvisory({ upstreams, settings }: Services, id: string) {
  if (!/^GHSA(-\w{4}){3}$/.test(id) || upstreams.github.token === null || settings.offline) return null;
  try {
    return await gitHubAdvisory(upstreams.github, id);
  } catch (error) {
    throw new ApiError(503, `GitHub could not be read: ${messageOf(error)}`, { code: "SOURCE_UNAVAILABLE" });
  }
}

/** Returns the node at which a graph starts. A GitHub advisory that the store lacks is fetched from GitHub. */
export async function requireRoot(context: ReadContext, services: Services, id: string): Promise<Root> {
  if (!isRelationId(id)) {
    throw new ApiError(400, "This is not an id that has relations", {
      code: "NOT_A_RELATION_ID",
      hint: "Give a CVE, an advisory id, pkg:TYPE/NAME, CWE-N or pkgset:ATTRIBUTE.",
    });
  }
  const stored = findRoot(context, id);
  if (stored) return stored;
  const advisory = await fetchGitHubAdvisory(services, usualSpelling(id));
  if (!advisory)
    throw new ApiError(404, "No stored source knows this id", {
      code: "NOT_INDEXED",
      coverage: dossierCoverage(context),
    });
  return gitHubAdvisoryRoot(advisory);
}

export const RelationsQuery = Type.Object({
  depth: Type.Integer({ minimum: 1, default: 1, description: `Clamped to ${MAX_DEPTH}` }),
  limit: Type.Integer({
    minimum: 1,
    default: 25,
    description: `Neighbours for each relation of each node, clamped to ${MAX_NEIGHBOURS}`,
  }),
  format: oneOf(["json", "mermaid"], { default: "json" }),
});

export const relations = defineRoute({
  method: "GET",
  path: "/relations/*id",
  operationId: "getRelations",
  summary: "The graph around a CVE, advisory, package, weakness or Nixpkgs attribute",
  tool: { name: "get_relations" },
  params: Type.Object({
    id: Type.String({
      description: "A CVE, an advisory id, pkg:TYPE/NAME, CWE-N or pkgset:ATTRIBUTE",
      examples: ["CVE-2021-44228"],
    }),
  }),
  query: RelationsQuery,
  errors: { 404: "NOT_INDEXED: no stored source knows this id", ...NOT_LOADED },
  cacheSeconds: 900,
  produces: "text/vnd.mermaid",
  response: envelope({
    data: Type.Object({
      root: Text,
      rootType: oneOf(NODE_TYPES),
      depth: Count,
      limit: Count,
      nodes: Type.Array(Type.Object({ id: Text, type: oneOf(NODE_TYPES), key: Text, label: Text }), { maxItems: 300 }),
      edges: Type.Array(
        Type.Object({
          id: Text,
          type: oneOf(EDGE_TYPES),
          from: Text,
          to: Text,
          source: Text,
          fixedVersion: Type.Optional(Text),
        }),
        { maxItems: 600 },
      ),
      truncated: Type.Boolean(),
      expanded: Type.Array(Type.Object({ id: Text, source: Text, truncated: Type.Boolean() })),
      notExpanded: Type.Array(Type.Object({ id: Text, reason: Text })),
      coverage: Type.Object({
        index: Text,
        indexSources: Type.Object({
          available: Type.Boolean(),
          sources: Type.Array(
            Type.Object({
              source: Text,
              rowCount: nullable(Count),
              indexedAt: nullable(Time),
              complete: Type.Boolean(),
            }),
          ),
          latestIndexedAt: nullable(Time),
          incompleteSources: Texts,
        }),
        dossier: mapOf(oneOf(["cached", "not_cached", "unreadable", "not_read", "no_store"])),
        osv: Text,
        cweCatalog: Type.Object({
          status: Text,
          requested: Count,
          enriched: Count,
          fetched: Count,
          omitted: Count,
          unresolved: Count,
          version: MaybeText,
          versionCheckedAt: nullable(Time),
        }),
        sources: Coverage,
      }),
      failures: Type.Array(Type.Object({ source: Text, reason: Text })),
      partial: Type.Boolean(),
      links: Type.Object({ self: Text, mermaid: Text, explorer: Text, dossier: MaybeText }),
    }),
  }),
  async handle({ params, query, context, services }) {
    const root = await requireRoot(context, services, params.id);
    const data = readRelations(context, root, query, services.settings.baseUrl);
    const transient =
      data.partial ||
      data.coverage.cweCatalog.status === "unavailable" ||
      Object.values(data.coverage.dossier).includes("not_cached");
    return query.format === "mermaid"
      ? { text: toMermaid(data), type: "text/vnd.mermaid", transient }
      : { members: { data }, transient };
  },
});
