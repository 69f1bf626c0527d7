// Makes the nodes of the relation graph, and finds the neighbours of each.
import {
  advisorySeverity,
  cvesAmong,
  cvesNamedBy,
  type Relation,
  RELATIONS,
  relationsToCves,
} from "../../domain/claims/advisory.js";
import type { Advisory, CweEntry } from "../../domain/claims/claims.js";
import { cveId, cvePage, recordPage } from "../../domain/claims/ids.js";
import { osvProviderOfId } from "../../domain/claims/providers.js";
import { shorten } from "../../domain/common/text.js";
import { mentionsOf } from "../../domain/cve/evidence.js";
import { knownEcosystem, packageKey, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { graphNode, type GraphNode, type Neighbour, towards } from "../../domain/relations/graph.js";
import { sourceNamed } from "../../sources/registry.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readRecord, readVersion } from "../../warehouse/ledger/records.js";
import type { Dossier } from "../cves/dossier/index.js";
import { advisoriesNaming, advisoryById, knownUnder } from "../packages/advisories.js";
import { newestFirst, type PackageResult } from "../packages/lookup.js";
import { isNotice } from "../search/documents.js";
import { type ReadContext, storedRelease } from "../status/coverage.js";

const isNotCve = (id: string): boolean => cveId(id) === null;

export function cveNode(id: string): GraphNode {
  return graphNode("cve", id, id, { url: cvePage(id) });
}

export function advisoryNode(id: string, advisory: Advisory | undefined): GraphNode {
  const source = advisory?.provider ?? osvProviderOfId(id);
  const details = advisory && {
    severity: advisorySeverity(advisory),
    summary: advisory.title ?? undefined,
    state: advisory.withdrawnAt === null ? undefined : "WITHDRAWN",
  };
  return graphNode(advisory && isNotice(advisory) ? "distribution_notice" : "advisory", id, id, {
    source,
    url: recordPage(source, id),
    ...details,
  });
}

export function packageNode(written: string, name: string): GraphNode {
  const { ecosystem } = splitEcosystem(written);
  return graphNode("package", packageKey(ecosystem, name), `${name} (${ecosystem.name})`, {
    ecosystem: ecosystem.name,
    name,
    osvEcosystem: knownEcosystem(ecosystem.name) !== undefined,
  });
}

export function attributeNode(attribute: string, channels?: string[]): GraphNode {
  return graphNode("pkgset_attribute", attribute, attribute, { name: attribute, channels });
}

/**
 * Makes the node of a weakness. It has a definition only if the catalogue's version is known, because the licence
 * notice names that version.
 */
export function cweNode({ generation }: ReadContext, id: string, label: string | null): GraphNode {
  const hasVersion = storedRelease(generation.manifest, "cwe") !== null;
  const address = addressKey({ source: "cwe", kind: "record", id });
  const hash = hasVersion ? readVersion(generation, address)?.hash : undefined;
  const entry = hash === undefined ? undefined : (readRecord(generation, hash) as CweEntry);
  const name = label ?? entry?.name;
  const { credit, licence } = sourceNamed("cwe").about;
  return graphNode("cwe", id, name === undefined ? id : `${id} ${name}`, {
    name,
    url: `https://cwe.mitre.org/data/definitions/${id.slice(4)}.html`,
    ...(entry && { definition: shorten(entry.description, 500), attribution: credit, licence }),
  });
}

/**
 * Returns the neighbour that an id names. A CVE id gives the CVE's node, even where OSV has a record under that id. An
 * advisory is read only if its node is needed.
 */
function neighbourById(
  { generation }: ReadContext,
  type: Neighbour["type"],
  source: string,
  named: string,
  inward = false,
): Neighbour {
  const cve = cveId(named);
  if (cve !== null) return towards(type, source, cveNode(cve), { inward });
  return {
    type,
    source,
    inward,
    id: `advisory:${named}`,
    node: () => advisoryNode(named, advisoryById(generation, named)?.advisory),
  };
}

/** Returns the advisories that name a CVE and are not withdrawn. */
export function cveNeighbours(context: ReadContext, id: string): Neighbour[] {
  const advisories = advisoriesNaming(context.generation, id).map(({ advisory }) => advisory);
  return mentionsOf(id, advisories).flatMap(({ advisory, relation }) => {
    if (advisory.withdrawnAt !== null || relation === "self") return [];
    return edgesToCve(advisory, relation).map(({ type, source, fromCve }) =>
      towards(type, source, advisoryNode(advisory.id, advisory), { inward: !fromCve }),
    );
  });
}

/** Returns the edges between an advisory and a CVE to which it has the given relation. */
function edgesToCve(
  advisory: Advisory,
  relation: Relation,
): { type: Neighbour["type"]; source: string; fromCve: boolean }[] {
  const notice = isNotice(advisory);
  const fixes =
    notice &&
    advisory.affected.some(({ ranges }) => ranges.some(({ events }) => events.some(([kind]) => kind === "fixed")));
  // Older notices have their CVEs in `related`. Anywhere else, that field names other flaws.
  if (relation === "related" && (!notice || cvesAmong([...advisory.aliases, ...advisory.upstream]).length > 0))
    return [];
  return [
    relation === "alias"
      ? { type: "alias_of", source: "advisory_aliases", fromCve: false }
      : { type: "upstream_of", source: "advisory_upstream", fromCve: true },
    ...(fixes ? [{ type: "fixes" as const, source: "distribution_fixes", fromCve: false }] : []),
  ];
}

/** Returns the last version that an advisory names as a fix for a package. Git commits do not count. */
function lastFixedVersion({ ranges }: Advisory["affected"][number]): string | undefined {
  const events = ranges.flatMap((range) => (range.type === "GIT" ? [] : range.events));
  return events.findLast(([kind]) => kind === "fixed")?.[1];
}

/** Returns an advisory's CVEs, its aliases in both directions, its upstream advisories and its packages. */
export function advisoryNeighbours(context: ReadContext, advisory: Advisory): Neighbour[] {
  const relations = relationsToCves(advisory);
  const edgesByRelation = new Map(RELATIONS.map((relation) => [relation, edgesToCve(advisory, relation)]));
  const cves = cvesNamedBy(advisory).flatMap((cve) => {
    const edges = edgesByRelation.get(relations.get(cve) ?? "related") ?? [];
    return edges.map(({ type, source, fromCve }) => neighbourById(context, type, source, cve, fromCve));
  });
  const aliases = advisory.aliases
    .filter(isNotCve)
    .map((id) => neighbourById(context, "alias_of", "advisories.aliases", id));
  const aliasedBy = knownUnder(context.generation, advisory.id)
    .filter(({ id }) => isNotCve(id) && !advisory.aliases.includes(id))
    .map(({ id }) => neighbourById(context, "alias_of", "advisory_aliases", id, true));
  const upstream = advisory.upstream
    .filter(isNotCve)
    .map((id) => neighbourById(context, "upstream_of", "osv.upstream", id, true));
  const affected = advisory.withdrawnAt === null ? advisory.affected : [];
  const packages = affected.map((entry) => {
    const node = packageNode(entry.ecosystem, entry.name);
    return towards("affects", "advisories.packages", node, { fixedVersion: lastFixedVersion(entry) });
  });
  return [...cves, ...aliases, ...aliasedBy, ...upstream, ...packages];
}

/** Returns the advisories that affect a package, newest first. */
export function packageNeighbours(context: ReadContext, { hits }: PackageResult): Neighbour[] {
  return hits.toSorted(newestFirst).map(({ advisory, fixedIn }) => ({
    ...neighbourById(context, "affects", "osv.query", advisory.id, true),
    fixedVersion: fixedIn ?? undefined,
  }));
}

/** Makes the node of a product that belongs to no ecosystem. */
function productNode(vendor: string | undefined, name: string): GraphNode {
  const label = vendor ? `${vendor} ${name}` : name;
  return graphNode("product", `${vendor ?? "-"}/${name}`, label, { name, osvEcosystem: false });
}

/** Returns a CVE's tracker issues, and the Nixpkgs attributes that it may affect. */
function nixpkgsNeighbours({ trackerIssues, candidates }: Dossier["pkgset"]): Neighbour[] {
  const issues = (trackerIssues ?? []).map(({ number, title, state, url }) => {
    const node = graphNode("pkgset_issue", String(number), `#${number} ${title}`, { summary: title, state, url });
    return towards("tracked_by", "dossier.pkgset.trackerIssues", node);
  });
  const matches = (candidates ?? []).flatMap(({ attributes, channels }) =>
    attributes.map((attribute) => {
      const inChannels = channels.filter(({ attr }) => attr === attribute).map(({ channel }) => channel);
      return towards("candidate_match", "dossier.pkgset.candidates", attributeNode(attribute, inChannels));
    }),
  );
  return [...issues, ...matches];
}

/** Returns the neighbours that a CVE's dossier names. The source of each edge is the field that names it. */
export function dossierNeighbours(context: ReadContext, { canonical, pkgset }: Dossier): Neighbour[] {
  const field = (name: string): string => `dossier.canonical.${name}`;
  const aliases = canonical.aliases
    .filter(isNotCve)
    .map((id) => neighbourById(context, "alias_of", field("aliases"), id, true));
  const packages = canonical.affectedPackages.map(({ ecosystem, vendor, name, fixedVersions }) => {
    const node = ecosystem === null ? productNode(vendor, name) : packageNode(ecosystem, name);
    return towards("affects", field("affectedPackages"), node, { fixedVersion: fixedVersions.at(-1) });
  });
  const successors = (canonical.rejection?.consultIds ?? []).map((id) =>
    towards("replaced_by", field("rejection.consultIds"), cveNode(id)),
  );
  const weaknesses = canonical.cwes.map(({ id, name }): Neighbour => ({
    type: "weakness",
    source: field("cwes"),
    id: `cwe:${id}`,
    node: () => cweNode(context, id, name),
  }));
  return [...aliases, ...packages, ...successors, ...weaknesses, ...nixpkgsNeighbours(pkgset)];
}
