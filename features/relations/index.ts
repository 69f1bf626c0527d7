import { shorten } from "../../domain/common/text.js";
import { Graph, type GraphNode, towards } from "../../domain/relations/graph.js";
import { perGeneration } from "../../warehouse/generations/generation.js";
import { dossierCoverage } from "../cves/dossier/coverage.js";
import { readDossier } from "../cves/dossier/index.js";
import { findCve } from "../cves/lookup.js";
import { readDocument } from "../cves/stored/read.js";
import { advisoryById } from "../packages/advisories.js";
import { lastCheckedAt, type ReadContext, sourceCondition, storedRelease, wasLoaded } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { aroundAdvisory, aroundDossier, attributeNode, indexedAround } from "./neighbours.js";
import type { Root } from "./roots.js";

export const MAX_DEPTH = 2;
export const MAX_NEIGHBOURS = 100;
const MAX_EXPANDED_PER_LEVEL = 12;
const MAX_DOSSIERS = 8;

const indexSources = perGeneration(({ manifest }) => {
  const parts = Object.entries(manifest.sources.osv?.parts ?? {});
  const sources = parts.map(([source, { records, checkedAt, loadedAt, failure }]) => ({
    source,
    rowCount: loadedAt === null ? null : records,
    indexedAt: checkedAt,
    complete: loadedAt !== null && failure === null,
  }));
  return {
    available: wasLoaded(manifest, "osv"),
    sources,
    latestIndexedAt: lastCheckedAt(manifest, "osv"),
    incompleteSources: sources.filter(({ complete }) => !complete).map(({ source }) => source),
  };
});

function cweCatalog({ generation: { manifest } }: ReadContext, nodes: GraphNode[]) {
  const weaknesses = nodes.filter(({ type }) => type === "cwe");
  const enriched = weaknesses.filter((node) => "definition" in node).length;
  const version = storedRelease(manifest, "cwe");
  const [requested, unresolved] = [weaknesses.length, version === null ? 0 : weaknesses.length - enriched];
  const status = requested === 0 ? "not_needed" : version === null ? "unavailable" : "read";
  return {
    status,
    requested,
    enriched,
    fetched: 0,
    note: "fetched is always 0: the whole catalogue is stored, so no entry is fetched for a request.",
    omitted: requested - enriched - unresolved,
    unresolved,
    version,
    versionCheckedAt: lastCheckedAt(manifest, "cwe"),
  };
}

export function relationsOf(
  context: ReadContext,
  root: Root,
  asked: { depth: number; limit: number },
  baseUrl: string,
) {
  const [depth, limit] = [Math.min(asked.depth, MAX_DEPTH), Math.min(asked.limit, MAX_NEIGHBOURS)];
  const graph = new Graph(root.node, limit);
  const expanded: { id: string; source: string; truncated: boolean }[] = [];
  const notExpanded: { id: string; reason: string }[] = [];
  const dossiers: Record<string, string> = {};

  const expandCve = (node: GraphNode): void => {
    const spent = Object.values(dossiers).filter((state) => state === "cached").length >= MAX_DOSSIERS;
    const cve =
      spent || (!sourceCondition(context, "cvelist").loaded && !readDocument(context.generation, node.key))
        ? null
        : findCve(context, node.key);
    const dossier = cve && readDossier(context, cve, baseUrl);
    dossiers[node.key] = spent ? "not_read" : dossier ? "cached" : "not_cached";
    let truncated = graph.link(node.id, [
      ...indexedAround(context, node.key),
      ...(dossier ? aroundDossier(context, dossier) : []),
    ]);
    if (dossier) {
      const {
        severity,
        title,
        description,
        state,
        exploitMaturity: maturity,
        affectedPackages,
        totalAffectedPackages,
      } = dossier.canonical;
      Object.assign(node, {
        severity,
        summary: title ?? (description && shorten(description, 200)) ?? undefined,
        state,
        kev: maturity.kev,
        exploitMaturity: maturity.level,
      });
      for (const { number, attributes } of dossier.pkgset.trackerIssues ?? []) {
        const neighbours = attributes.map((attribute) =>
          towards("maps_to", "dossier.pkgset.trackerIssues.attributes", attributeNode(attribute)),
        );
        if (graph.nodes.has(`pkgset_issue:${number}`) && graph.link(`pkgset_issue:${number}`, neighbours))
          truncated = true;
      }
      if (totalAffectedPackages > affectedPackages.length) graph.truncated = truncated = true;
    }
    expanded.push({ id: node.id, source: dossier ? "index+dossier" : "index", truncated });
  };

  let frontier = [root.node];
  for (let level = 0, seen = 1; level < depth; level++) {
    const before = expanded.length;
    for (const node of frontier) {
      const { id, type, key } = node;
      const given = node === root.node ? root.neighbours : undefined;
      const isAdvisory = type === "advisory" || type === "distribution_notice";
      if (!given && type !== "cve" && !isAdvisory) {
        if (node === root.node)
          notExpanded.push({ id, reason: type === "package" ? "not_an_osv_ecosystem" : "not_expandable" });
      } else if (expanded.length - before >= MAX_EXPANDED_PER_LEVEL) {
        graph.truncated = true;
        notExpanded.push({ id, reason: "expansion_cap" });
      } else if (type === "cve") expandCve(node);
      else {
        const advisory = given ? undefined : advisoryById(context.generation, key)?.advisory;
        const neighbours = given ?? (advisory && aroundAdvisory(context, advisory));
        if (neighbours)
          expanded.push({ id, source: (given && root.source) ?? "index", truncated: graph.link(id, neighbours) });
        else notExpanded.push({ id, reason: "not_indexed" });
      }
    }
    frontier = [...graph.nodes.values()].slice(seen);
    seen = graph.nodes.size;
  }

  const nodes = [...graph.nodes.values()];
  const needed =
    Object.keys(dossiers).length > 0 ? ["osv", "cvelist", "kev", "tracker"] : expanded.length > 0 ? ["osv"] : [];
  const failures = needed.flatMap((source) => {
    const { state, reason } = sourceCondition(context, source);
    return state === "not_loaded" || state === "failing" ? [{ source: wireName(source), reason: reason ?? state }] : [];
  });
  const { type: rootType, key, id } = root.node;
  const named = encodeURIComponent(
    rootType === "package" ? `pkg:${key}` : rootType === "pkgset_attribute" ? `pkgset:${key}` : key,
  );
  const [api, query] = [`${baseUrl}/api/v1`, `?depth=${depth}&limit=${limit}`];
  return {
    root: id,
    rootType,
    depth,
    limit,
    nodes,
    edges: [...graph.edges.values()],
    truncated: graph.truncated,
    expanded,
    notExpanded,
    coverage: {
      index: sourceCondition(context, "osv").loaded ? "read" : "not_loaded",
      indexSources: indexSources(context.generation),
      dossier: dossiers,
      osv: rootType === "package" && root.neighbours ? "read" : "not_needed",
      cweCatalog: cweCatalog(context, nodes),
      sources: dossierCoverage(context),
    },
    failures,
    partial: failures.length > 0,
    links: {
      self: `${api}/relations/${named}${query}`,
      mermaid: `${api}/relations/${named}${query}&format=mermaid`,
      explorer: `${baseUrl}/explore/${named}${query}`,
      dossier: rootType === "cve" ? `${api}/cve/${key}/dossier` : null,
    },
  };
}
