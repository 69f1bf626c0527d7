import { cveId, cweId, foldId, usualSpelling } from "../../../domain/ids.js";
import { knownEcosystem, splitEcosystem } from "../../../domain/packages/ecosystems.js";
import { purlOrNull } from "../../../domain/packages/purl.js";
import { queryOfPurl } from "../../../domain/packages/query.js";
import { graphNode, towards, type GraphNode, type Neighbour } from "../../../domain/relations/graph.js";
import type { Severity } from "../../../domain/severity.js";
import { findAdvisory, knownUnder } from "../advisories.js";
import { loadedParts } from "../catalogue.js";
import { requireLoaded, type View } from "../coverage.js";
import { CVE_SOURCES, findCve } from "../cve-lookup.js";
import { lookUpPackage } from "../package-lookup.js";
import { advisoryNode, aroundPackage, attributeNode, cveNode, cweNode, packageNode } from "./neighbours.js";

export interface Root {
  node: GraphNode;
  /** For a root that is not expanded like other nodes. */
  neighbours?: Neighbour[];
  source?: string;
}

export function isRelationId(id: string): boolean {
  const advisory = /^[a-z][a-z\d]{1,30}-\S{1,150}$/i.test(foldId(id)) && !/^(CVE|CWE)-/.test(foldId(id));
  return (
    advisory ||
    cveId(id) !== null ||
    /^(cwe-\d{1,6}|pkgset:[\w.+-]{1,200}|pkg:[^/]{1,60}\/\S.{0,500})$/i.test(foldId(id))
  );
}

function packageRoot(view: View, id: string): Root {
  const [, type = "", written = ""] = /^pkg:([^/]+)\/(.+)$/i.exec(id) ?? [];
  const purl = purlOrNull(id);
  const query = purl && queryOfPurl(purl);
  // Where it is no purl, the type is an ecosystem's own name, as in pkg:crates.io/time.
  const isPurl = query !== null && !("kind" in query);
  const asked = isPurl
    ? { ecosystem: query.ecosystem.name, name: query.names[0].name }
    : { ecosystem: type, name: written };
  const { name } = splitEcosystem(asked.ecosystem).ecosystem;
  const node = packageNode(asked.ecosystem, asked.name);
  if (!knownEcosystem(name) && !loadedParts(view.snapshot).has(name)) return { node };
  return {
    node,
    source: "osv.query",
    neighbours: lookUpPackage(view, asked).flatMap((result) => aroundPackage(view, result)),
  };
}

/** Null when no stored source knows the id. */
export function rootOf(view: View, written: string): Root | null {
  const id = written.trim();
  if (/^pkg:/i.test(id)) return packageRoot(view, id);
  requireLoaded(view, ...CVE_SOURCES, "cwe");
  const [cve, cwe] = [cveId(id), cweId(foldId(id))];
  if (cve !== null) return findCve(view, cve) && { node: cveNode(cve) };
  if (cwe !== null) return { node: cweNode(view, cwe, null) };
  if (/^pkgset:/i.test(id)) return { node: attributeNode(id.slice("pkgset:".length)) };
  requireLoaded(view, "osv");
  const advisory = findAdvisory(view.snapshot, id)?.advisory;
  if (advisory) return { node: advisoryNode(advisory.id, advisory) };
  const naming = knownUnder(view.snapshot, id);
  const neighbours = naming.map((other) =>
    towards(
      "alias_of",
      "advisory_aliases",
      cveId(other.id) === null ? advisoryNode(other.id, other) : cveNode(other.id),
      { inward: true },
    ),
  );
  return naming.length > 0 ? { node: advisoryNode(usualSpelling(id), undefined), neighbours, source: "index" } : null;
}

export function forgeRoot({
  id,
  cve,
  summary,
  severity,
  packages,
  url,
}: Pick<GraphNode, "id"> & {
  cve: string | null;
  summary: string | null;
  severity: Severity;
  url: string;
  packages: { ecosystem: string; name: string; fixedVersion: string | null }[];
}): Root {
  const source = "forge.advisory";
  const neighbours = [
    ...(cve === null ? [] : [towards("alias_of", source, cveNode(cve))]),
    ...packages.map(({ ecosystem, name, fixedVersion }) =>
      towards("affects", source, packageNode(ecosystem, name), { fixedVersion: fixedVersion ?? undefined }),
    ),
  ];
  return {
    node: graphNode("advisory", id, id, { source: "forge", summary: summary ?? undefined, severity, url }),
    neighbours,
    source,
  };
}
