// The nodes of the relation graph, and what each is next to.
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

/** The definition is shown only with the catalogue's version, which its licence notice names. */
export function cweNode({ generation }: ReadContext, id: string, label: string | null): GraphNode {
  const hash =
    storedRelease(generation.manifest, "cwe") === null
      ? undefined
      : readVersion(generation, addressKey({ source: "cwe", kind: "record", id }))?.hash;
  const entry = hash === undefined ? undefined : (readRecord(generation, hash) as CweEntry);
  const name = label ?? entry?.name;
  const { credit, licence } = sourceNamed("cwe").about;
  return graphNode("cwe", id, name === undefined ? id : `${id} ${name}`, {
    name,
    url: `https://cwe.mitre.org/data/definitions/${id.slice(4)}.html`,
    ...(entry && { definition: shorten(entry.description, 500), attribution: credit, licence }),
  });
}

/** OSV's own record of a CVE is folded into the CVE's node. */
function byId(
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

/** The advisories that name a CVE. */
export function indexedAround(context: ReadContext, id: string): Neighbour[] {
  const advisories = advisoriesNaming(context.generation, id).map(({ advisory }) => advisory);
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

export function aroundAdvisory(context: ReadContext, advisory: Advisory): Neighbour[] {
  const relations = relationsToCves(advisory);
  const edges = new Map(RELATIONS.map((relation) => [relation, edgesToCve(advisory, relation)]));
  const isOther = (id: string): boolean => cveId(id) === null;
  return [
    ...cvesNamedBy(advisory).flatMap((cve) =>
      (edges.get(relations.get(cve) ?? "related") ?? []).map(({ type, source, fromCve }) =>
        byId(context, type, source, cve, fromCve),
      ),
    ),
    ...advisory.aliases.filter(isOther).map((alias) => byId(context, "alias_of", "advisories.aliases", alias)),
    ...knownUnder(context.generation, advisory.id)
      .filter(({ id }) => isOther(id) && !advisory.aliases.includes(id))
      .map(({ id }) => byId(context, "alias_of", "advisory_aliases", id, true)),
    ...advisory.upstream.filter(isOther).map((id) => byId(context, "upstream_of", "osv.upstream", id, true)),
    ...(advisory.withdrawnAt === null ? advisory.affected : []).map(({ ecosystem, name, ranges }) => {
      const fixedVersion = ranges
        .flatMap(({ type, events }) => (type === "GIT" ? [] : events))
        .findLast(([kind]) => kind === "fixed")?.[1];
      return towards("affects", "advisories.packages", packageNode(ecosystem, name), { fixedVersion });
    }),
  ];
}

export function aroundPackage(context: ReadContext, { hits }: PackageResult): Neighbour[] {
  return hits.toSorted(newestFirst).map(({ advisory, fixedIn }) => ({
    ...byId(context, "affects", "osv.query", advisory.id, true),
    fixedVersion: fixedIn ?? undefined,
  }));
}

export function aroundDossier(context: ReadContext, { canonical, pkgset }: Dossier): Neighbour[] {
  const field = (name: string): string => `dossier.canonical.${name}`;
  return [
    ...canonical.aliases
      .filter((alias) => cveId(alias) === null)
      .map((alias) => byId(context, "alias_of", field("aliases"), alias, true)),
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
      node: () => cweNode(context, id, name),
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
