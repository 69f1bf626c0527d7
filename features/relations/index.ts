// Builds the graph of what is related to a CVE, an advisory or a package, by expanding nodes level by level.
import { shorten } from "../../domain/common/text.js";
import { Graph, type GraphNode, type Neighbour, towards } from "../../domain/relations/graph.js";
import { perGeneration } from "../../warehouse/generations/generation.js";
import { dossierCoverage } from "../cves/dossier/coverage.js";
import { type Dossier, readDossier } from "../cves/dossier/index.js";
import { findCve } from "../cves/lookup.js";
import { readDocument } from "../cves/stored/read.js";
import { advisoryById } from "../packages/advisories.js";
import { lastCheckedAt, type ReadContext, sourceCondition, storedRelease, wasLoaded } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { advisoryNeighbours, attributeNode, cveNeighbours, dossierNeighbours } from "./neighbours.js";
import type { Root } from "./roots.js";

export const MAX_DEPTH = 2;
export const MAX_NEIGHBOURS = 100;
const MAX_EXPANDED_PER_LEVEL = 12;
const MAX_DOSSIERS = 8;

/** Describes how completely each part of OSV has been loaded. */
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

/** Reports how many of the graph's weaknesses have a definition from the CWE catalogue. */
function cweCatalog({ generation: { manifest } }: ReadContext, nodes: GraphNode[]) {
  const weaknesses = nodes.filter(({ type }) => type === "cwe");
  const enriched = weaknesses.filter((node) => "definition" in node).length;
  const version = storedRelease(manifest, "cwe");
  const requested = weaknesses.length;
  const unresolved = version === null ? 0 : requested - enriched;
  const catalogStatus = version === null ? "unavailable" : "read";
  return {
    status: requested === 0 ? "not_needed" : catalogStatus,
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

/** A graph while it is being expanded, with the record of that work that the answer shows. */
interface Traversal {
  context: ReadContext;
  baseUrl: string;
  root: Root;
  graph: Graph;
  expanded: { id: string; source: string; truncated: boolean }[];
  notExpanded: { id: string; reason: string }[];
  /** For each expanded CVE: its dossier was read, does not exist, or was skipped because of `MAX_DOSSIERS`. */
  dossiers: Record<string, "cached" | "not_cached" | "not_read">;
}

/** Reads a CVE's dossier unless too many have been read, and records the outcome. */
function readDossierWithinLimit({ context, baseUrl, dossiers }: Traversal, id: string): Dossier | null {
  const readSoFar = Object.values(dossiers).filter((state) => state === "cached").length;
  if (readSoFar >= MAX_DOSSIERS) {
    dossiers[id] = "not_read";
    return null;
  }
  // Without the CVE List, `findCve` throws for an id that it does not find.
  const canLookUp = sourceCondition(context, "cvelist").loaded || readDocument(context.generation, id) !== null;
  const cve = canLookUp ? findCve(context, id) : null;
  const dossier = cve && readDossier(context, cve, baseUrl);
  dossiers[id] = dossier ? "cached" : "not_cached";
  return dossier;
}

function cveDetails({ severity, title, description, state, exploitMaturity }: Dossier["canonical"]) {
  const summary = title ?? (description && shorten(description, 200)) ?? undefined;
  return { severity, summary, state, kev: exploitMaturity.kev, exploitMaturity: exploitMaturity.level };
}

/** Links each of a CVE's issues that is in the graph to its Nixpkgs attributes. Returns whether any were left out. */
function linkIssueAttributes(graph: Graph, { pkgset }: Dossier): boolean {
  let truncated = false;
  for (const { number, attributes } of pkgset.trackerIssues ?? []) {
    const issue = `pkgset_issue:${number}`;
    if (!graph.nodes.has(issue)) continue;
    const neighbours = attributes.map((attribute) =>
      towards("maps_to", "dossier.pkgset.trackerIssues.attributes", attributeNode(attribute)),
    );
    if (graph.link(issue, neighbours)) truncated = true;
  }
  return truncated;
}

function expandCve(traversal: Traversal, node: GraphNode): void {
  const { context, graph, expanded } = traversal;
  const dossier = readDossierWithinLimit(traversal, node.key);
  const neighbours = [...cveNeighbours(context, node.key), ...(dossier ? dossierNeighbours(context, dossier) : [])];
  let truncated = graph.link(node.id, neighbours);
  if (dossier) {
    const { canonical } = dossier;
    Object.assign(node, cveDetails(canonical));
    if (linkIssueAttributes(graph, dossier)) truncated = true;
    if (canonical.totalAffectedPackages > canonical.affectedPackages.length) {
      truncated = true;
      graph.truncated = true;
    }
  }
  expanded.push({ id: node.id, source: dossier ? "index+dossier" : "index", truncated });
}

function linkNeighbours({ graph, expanded }: Traversal, id: string, neighbours: Neighbour[], source = "index"): void {
  expanded.push({ id, source, truncated: graph.link(id, neighbours) });
}

function expandAdvisory(traversal: Traversal, { id, key }: GraphNode): void {
  const { context, notExpanded } = traversal;
  const advisory = advisoryById(context.generation, key)?.advisory;
  if (advisory) linkNeighbours(traversal, id, advisoryNeighbours(context, advisory));
  else notExpanded.push({ id, reason: "not_indexed" });
}

/** Expands the nodes of one level. Only CVEs, advisories and a root that brings its neighbours can be expanded. */
function expandLevel(traversal: Traversal, nodes: GraphNode[]): void {
  const { root, graph, expanded, notExpanded } = traversal;
  const expandedBefore = expanded.length;
  for (const node of nodes) {
    const { id, type } = node;
    const isRoot = node === root.node;
    const rootNeighbours = isRoot ? root.neighbours : undefined;
    if (!rootNeighbours && type !== "cve" && type !== "advisory" && type !== "distribution_notice") {
      if (isRoot) notExpanded.push({ id, reason: type === "package" ? "not_an_osv_ecosystem" : "not_expandable" });
      continue;
    }
    if (expanded.length - expandedBefore >= MAX_EXPANDED_PER_LEVEL) {
      graph.truncated = true;
      notExpanded.push({ id, reason: "expansion_cap" });
      continue;
    }
    if (type === "cve") expandCve(traversal, node);
    else if (rootNeighbours) linkNeighbours(traversal, id, rootNeighbours, root.source);
    else expandAdvisory(traversal, node);
  }
}

/** Expands the graph breadth first. Each level consists of the nodes that the level before it added. */
function expandToDepth(traversal: Traversal, depth: number): void {
  const { root, graph } = traversal;
  let frontier = [root.node];
  for (let level = 0; level < depth; level++) {
    const sizeBefore = graph.nodes.size;
    expandLevel(traversal, frontier);
    frontier = [...graph.nodes.values()].slice(sizeBefore);
  }
}

function neededSources({ dossiers, expanded }: Traversal): string[] {
  if (Object.keys(dossiers).length > 0) return ["osv", "cvelist", "kev", "tracker"];
  return expanded.length > 0 ? ["osv"] : [];
}

/** Returns the id by which a request names a node. */
function requestId({ type, key }: GraphNode): string {
  if (type === "package") return `pkg:${key}`;
  return type === "pkgset_attribute" ? `pkgset:${key}` : key;
}

/** Returns the graph around a root. A depth or limit above the maximum is lowered to it. */
export function readRelations(
  context: ReadContext,
  root: Root,
  asked: { depth: number; limit: number },
  baseUrl: string,
) {
  const depth = Math.min(asked.depth, MAX_DEPTH);
  const limit = Math.min(asked.limit, MAX_NEIGHBOURS);
  const graph = new Graph(root.node, limit);
  const traversal: Traversal = { context, baseUrl, root, graph, expanded: [], notExpanded: [], dossiers: {} };
  expandToDepth(traversal, depth);

  const { expanded, notExpanded, dossiers } = traversal;
  const nodes = [...graph.nodes.values()];
  const failures = neededSources(traversal).flatMap((source) => {
    const { state, reason } = sourceCondition(context, source);
    return state !== "ok" && state !== "stale" ? [{ source: wireName(source), reason: reason ?? state }] : [];
  });
  const { type: rootType, key, id } = root.node;
  const api = `${baseUrl}/api/v1`;
  const path = `${encodeURIComponent(requestId(root.node))}?depth=${depth}&limit=${limit}`;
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
      self: `${api}/relations/${path}`,
      mermaid: `${api}/relations/${path}&format=mermaid`,
      explorer: `${baseUrl}/explore/${path}`,
      dossier: rootType === "cve" ? `${api}/cve/${key}/dossier` : null,
    },
  };
}
