import { cveId, cweId, foldId, usualSpelling } from "../../domain/claims/ids.js";
import type { Severity } from "../../domain/claims/severity.js";
import { knownEcosystem, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import { graphNode, type GraphNode, type Neighbour, towards } from "../../domain/relations/graph.js";
import { CVE_SOURCES, findCve } from "../cves/lookup.js";
import { findAdvisory, knownUnder } from "../packages/advisories.js";
import { loadedParts } from "../packages/advisory-index.js";
import { lookUpPackage } from "../packages/lookup.js";
import { type ReadContext, requireAdvisories, requireLoaded } from "../status/coverage.js";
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

function packageRoot(context: ReadContext, id: string): Root {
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
  if (!knownEcosystem(name) && !loadedParts(context.generation).has(name)) return { node };
  return {
    node,
    source: "osv.query",
    neighbours: lookUpPackage(context, asked).flatMap((result) => aroundPackage(context, result)),
  };
}

/** Null when no stored source knows the id. */
export function rootOf(context: ReadContext, written: string): Root | null {
  const id = written.trim();
  if (/^pkg:/i.test(id)) return packageRoot(context, id);
  requireLoaded(context, ...CVE_SOURCES, "cwe");
  const [cve, cwe] = [cveId(id), cweId(foldId(id))];
  if (cve !== null) return findCve(context, cve) && { node: cveNode(cve) };
  if (cwe !== null) return { node: cweNode(context, cwe, null) };
  if (/^pkgset:/i.test(id)) return { node: attributeNode(id.slice("pkgset:".length)) };
  requireAdvisories(context);
  const advisory = findAdvisory(context.generation, id)?.advisory;
  if (advisory) return { node: advisoryNode(advisory.id, advisory) };
  const naming = knownUnder(context.generation, id);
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

export function gitHubAdvisoryRoot({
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
