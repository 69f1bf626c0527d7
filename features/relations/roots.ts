// Finds the node that a relation graph starts from.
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
import { advisoryNode, attributeNode, cveNode, cweNode, packageNeighbours, packageNode } from "./neighbours.js";

export interface Root {
  node: GraphNode;
  /** The neighbours of a root that is not expanded like other nodes. */
  neighbours?: Neighbour[];
  /** Where those neighbours come from. */
  source?: string;
}

/** Whether an id has the form of an advisory, a CVE, a CWE, a Nixpkgs attribute or a package. */
export function isRelationId(id: string): boolean {
  const folded = foldId(id);
  const isAdvisoryId = /^[a-z][a-z\d]{1,30}-\S{1,150}$/i.test(folded) && !/^(CVE|CWE)-/.test(folded);
  const isOtherId = /^(cwe-\d{1,6}|pkgset:[\w.+-]{1,200}|pkg:[^/]{1,60}\/\S.{0,500})$/i.test(folded);
  return isAdvisoryId || cveId(id) !== null || isOtherId;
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
    neighbours: lookUpPackage(context, asked).flatMap((result) => packageNeighbours(context, result)),
  };
}

/** Returns the root that an id names, or null when no stored source knows the id. */
export function findRoot(context: ReadContext, written: string): Root | null {
  const id = written.trim();
  if (/^pkg:/i.test(id)) return packageRoot(context, id);
  requireLoaded(context, ...CVE_SOURCES, "cwe");
  const cve = cveId(id);
  const cwe = cweId(foldId(id));
  if (cve !== null) return findCve(context, cve) && { node: cveNode(cve) };
  if (cwe !== null) return { node: cweNode(context, cwe, null) };
  if (/^pkgset:/i.test(id)) return { node: attributeNode(id.slice("pkgset:".length)) };
  requireAdvisories(context);
  const advisory = findAdvisory(context.generation, id)?.advisory;
  if (advisory) return { node: advisoryNode(advisory.id, advisory) };
  return aliasRoot(context, id);
}

/** Returns the root for an id that has no record of its own, or null if no advisory lists it as an alias. */
function aliasRoot({ generation }: ReadContext, id: string): Root | null {
  const advisories = knownUnder(generation, id);
  if (advisories.length === 0) return null;
  const neighbours = advisories.map((advisory) => {
    const node = cveId(advisory.id) === null ? advisoryNode(advisory.id, advisory) : cveNode(advisory.id);
    return towards("alias_of", "advisory_aliases", node, { inward: true });
  });
  return { node: advisoryNode(usualSpelling(id), undefined), neighbours, source: "index" };
}

/** Returns the root for an advisory that was read from GitHub and not from the store. */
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
