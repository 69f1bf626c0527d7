// The nodes of the relation graph, and what each is next to.
import {
  advisorySeverity,
  cvesAmong,
  cvesNamedBy,
  RELATIONS,
  relationsToCves,
  type Relation,
} from "../../../domain/advisory.js";
import type { Advisory, CweEntry } from "../../../domain/claims.js";
import { mentionsOf } from "../../../domain/cve/evidence.js";
import { cveId, cvePage, recordPage } from "../../../domain/ids.js";
import { knownEcosystem, packageKey, splitEcosystem } from "../../../domain/packages/ecosystems.js";
import { graphNode, towards, type GraphNode, type Neighbour } from "../../../domain/relations/graph.js";
import { shorten } from "../../../domain/text.js";
import { sourceNamed } from "../../../sources/registry.js";
import { isAdvisoryAddress, linksOf } from "../../links.js";
import { addressKey, parseAddress, recordOf, versionOf } from "../../records.js";
import { isNotice } from "../../search/documents.js";
import { advisoryById, knownUnder } from "../advisories.js";
import { releaseOf, type View } from "../coverage.js";
import type { Dossier } from "../dossier/index.js";
import { newestFirst, type PackageResult } from "../package-lookup.js";

export function cveNode(id: string): GraphNode {
  return graphNode("cve", id, id, { url: cvePage(id) });
}

export function advisoryNode(id: string, advisory: Advisory | undefined): GraphNode {
  const source = advisory?.source ?? (id.startsWith("GHSA-") ? "forge" : "osv");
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

/** The definition is shown only with the catalogue's version, which its licence notice names. */
export function cweNode({ snapshot }: View, id: string, label: string | null): GraphNode {
  const hash =
    releaseOf(snapshot.manifest, "cwe") === null
      ? undefined
      : versionOf(snapshot, addressKey({ source: "cwe", kind: "record", id }))?.hash;
  const entry = hash === undefined ? undefined : (recordOf(snapshot, hash) as CweEntry);
  const name = label ?? entry?.name;
  const { credit, licence } = sourceNamed("cwe").about;
  return graphNode("cwe", id, name === undefined ? id : `${id} ${name}`, {
    name,
    url: `https://cwe.mitre.org/data/definitions/${id.slice(4)}.html`,
    ...(entry && { definition: shorten(entry.description, 500), attribution: credit, licence }),
  });
}

/** OSV's own record of a CVE is folded into the CVE's node. */
function byId({ snapshot }: View, type: Neighbour["type"], source: string, named: string, inward = false): Neighbour {
  const cve = cveId(named);
  if (cve !== null) return towards(type, source, cveNode(cve), { inward });
  return {
    type,
    source,
    inward,
    id: `advisory:${named}`,
    node: () => advisoryNode(named, advisoryById(snapshot, named)?.advisory),
  };
}

/** The advisories that name a CVE. */
export function indexedAround(view: View, id: string): Neighbour[] {
  const advisories = linksOf(view.snapshot, "cve", id)
    .filter(isAdvisoryAddress)
    .flatMap((address) => advisoryById(view.snapshot, parseAddress(address).id)?.advisory ?? []);
  return mentionsOf(id, advisories).flatMap(({ advisory, relation }) => {
    if (advisory.withdrawnAt !== null || relation === "self") return [];
    return edgesToCve(advisory, relation).map(({ type, source, fromCve }) =>
      towards(type, source, advisoryNode(advisory.id, advisory), { inward: !fromCve }),
    );
  });
}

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

export function aroundAdvisory(view: View, advisory: Advisory): Neighbour[] {
  const relations = relationsToCves(advisory);
  const edges = new Map(RELATIONS.map((relation) => [relation, edgesToCve(advisory, relation)]));
  const isOther = (id: string): boolean => cveId(id) === null;
  return [
    ...cvesNamedBy(advisory).flatMap((cve) =>
      (edges.get(relations.get(cve) ?? "related") ?? []).map(({ type, source, fromCve }) =>
        byId(view, type, source, cve, fromCve),
      ),
    ),
    ...advisory.aliases.filter(isOther).map((alias) => byId(view, "alias_of", "advisories.aliases", alias)),
    ...knownUnder(view.snapshot, advisory.id)
      .filter(({ id }) => isOther(id) && !advisory.aliases.includes(id))
      .map(({ id }) => byId(view, "alias_of", "advisory_aliases", id, true)),
    ...advisory.upstream.filter(isOther).map((id) => byId(view, "upstream_of", "osv.upstream", id, true)),
    ...(advisory.withdrawnAt === null ? advisory.affected : []).map(({ ecosystem, name, ranges }) => {
      const fixedVersion = ranges
        .flatMap(({ type, events }) => (type === "GIT" ? [] : events))
        .findLast(([kind]) => kind === "fixed")?.[1];
      return towards("affects", "advisories.packages", packageNode(ecosystem, name), { fixedVersion });
    }),
  ];
}

export function aroundPackage(view: View, { hits }: PackageResult): Neighbour[] {
  return hits.toSorted(newestFirst).map(({ advisory, fixedIn }) => ({
    ...byId(view, "affects", "osv.query", advisory.id, true),
    fixedVersion: fixedIn ?? undefined,
  }));
}

export function aroundDossier(view: View, { canonical, pkgset }: Dossier): Neighbour[] {
  const field = (name: string): string => `dossier.canonical.${name}`;
  return [
    ...canonical.aliases
      .filter((alias) => cveId(alias) === null)
      .map((alias) => byId(view, "alias_of", field("aliases"), alias, true)),
    ...canonical.affectedPackages.map(({ ecosystem, vendor, name, fixedVersions }) => {
      const node =
        ecosystem === null
          ? graphNode("product", `${vendor ?? "-"}/${name}`, vendor ? `${vendor} ${name}` : name, {
              name,
              osvEcosystem: false,
            })
          : packageNode(ecosystem, name);
      return towards("affects", field("affectedPackages"), node, { fixedVersion: fixedVersions.at(-1) });
    }),
    ...(canonical.rejection?.consultIds ?? []).map((id) =>
      towards("replaced_by", field("rejection.consultIds"), cveNode(id)),
    ),
    ...canonical.cwes.map(({ id, name }): Neighbour => ({
      type: "weakness",
      source: field("cwes"),
      id: `cwe:${id}`,
      node: () => cweNode(view, id, name),
    })),
    ...(pkgset.trackerIssues ?? []).map(({ number, title, state, url }) =>
      towards(
        "tracked_by",
        "dossier.pkgset.trackerIssues",
        graphNode("pkgset_issue", String(number), `#${number} ${title}`, { summary: title, state, url }),
      ),
    ),
    ...(pkgset.candidates ?? []).flatMap(({ attributes, channels }) =>
      attributes.map((attribute) =>
        towards(
          "candidate_match",
          "dossier.pkgset.candidates",
          attributeNode(
            attribute,
            channels.filter(({ attr }) => attr === attribute).map(({ channel }) => channel),
          ),
        ),
      ),
    ),
  ];
}
