import { Graph, towards, type GraphNode } from "../../../domain/relations/graph.js";
import { shorten } from "../../../domain/text.js";
import { recordKey } from "../../../domain/wire-names.js";
import { documentOf } from "../../cve-document.js";
import { perSnapshot } from "../../snapshot.js";
import { advisoryById } from "../advisories.js";
import { conditionOf, lastCheckOf, releaseOf, wasLoaded, type View } from "../coverage.js";
import { findCve } from "../cve-lookup.js";
import { dossierOf } from "../dossier/index.js";
import { dossierCoverage } from "../dossier/reach.js";
import { aroundAdvisory, aroundDossier, attributeNode, indexedAround } from "./neighbours.js";
import type { Root } from "./roots.js";

export const MAX_DEPTH = 2;
export const MAX_NEIGHBOURS = 100;
const MAX_EXPANDED_PER_LEVEL = 12;
const MAX_DOSSIERS = 8;

const indexSources = perSnapshot(({ manifest }) => {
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
    latestIndexedAt: lastCheckOf(manifest, "osv"),
    incompleteSources: sources.filter(({ complete }) => !complete).map(({ source }) => source),
  };
});

function cweCatalog({ snapshot: { manifest } }: View, nodes: GraphNode[]) {
  const weaknesses = nodes.filter(({ type }) => type === "cwe");
  const enriched = weaknesses.filter((node) => "definition" in node).length;
  const version = releaseOf(manifest, "cwe");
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
    versionCheckedAt: lastCheckOf(manifest, "cwe"),
  };
}

export function relationsOf(view: View, root: Root, asked: { depth: number; limit: number }, baseUrl: string) {
  const [depth, limit] = [Math.min(asked.depth, MAX_DEPTH), Math.min(asked.limit, MAX_NEIGHBOURS)];
  const graph = new Graph(root.node, limit);
  const expanded: { id: string; source: string; truncated: boolean }[] = [];
  const notExpanded: { id: string; reason: string }[] = [];
  const dossiers: Record<string, string> = {};

  const expandCve = (node: GraphNode): void => {
    const spent = Object.values(dossiers).filter((state) => state === "cached").length >= MAX_DOSSIERS;
    const cve =
      spent || (!conditionOf(view, "cvelist").loaded && !documentOf(view.snapshot, node.key))
        ? null
        : findCve(view, node.key);
    const dossier = cve && dossierOf(view, cve, baseUrl);
    dossiers[node.key] = spent ? "not_read" : dossier ? "cached" : "not_cached";
    let truncated = graph.link(node.id, [
      ...indexedAround(view, node.key),
      ...(dossier ? aroundDossier(view, dossier) : []),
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
        const advisory = given ? undefined : advisoryById(view.snapshot, key)?.advisory;
        const neighbours = given ?? (advisory && aroundAdvisory(view, advisory));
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
    const { state, reason } = conditionOf(view, source);
    return state === "not_loaded" || state === "failing"
      ? [{ source: recordKey(source), reason: reason ?? state }]
      : [];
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
      index: conditionOf(view, "osv").loaded ? "read" : "not_loaded",
      indexSources: indexSources(view.snapshot),
      dossier: dossiers,
      osv: rootType === "package" && root.neighbours ? "read" : "not_needed",
      cweCatalog: cweCatalog(view, nodes),
      sources: dossierCoverage(view),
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
