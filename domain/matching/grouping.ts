// Sorts a package's hits into flaws, so that each flaw is reported once however many records describe it.
import { compareText, groupBy, sortedSet } from "../common/lists.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import type { Hit } from "./matcher.js";

export interface Flaw {
  /** Unique among the package's flaws. It is the id of one of the records, where one is free. */
  id: string;
  /** Every record that describes it or takes it in, the leading one first. */
  hits: Hit[];
  cves: string[];
}

/** Joins the records that are aliases of one another. */
export function groupByAlias(hits: readonly Hit[]): Hit[][] {
  const parents = new Map<string, string>();
  const rootOf = (id: string): string => {
    let root = id;
    for (let parent = parents.get(root); parent !== undefined; parent = parents.get(root)) root = parent;
    if (root !== id) parents.set(id, root);
    return root;
  };
  for (const { advisory } of hits) {
    const root = rootOf(advisory.id);
    for (const alias of advisory.aliases) if (rootOf(alias) !== root) parents.set(rootOf(alias), root);
  }
  return [...groupBy(hits, ({ advisory }) => rootOf(advisory.id)).values()];
}

/** GitHub's record leads, since it has a title and a rating. Then a record of one CVE leads before a notice. */
function byLead(a: Hit, b: Hit): number {
  const isGitHub = ({ advisory }: Hit): number => Number(advisory.id.startsWith("GHSA-"));
  const isNamedForCve = ({ advisory }: Hit): number => Number(advisory.id.includes("CVE-"));
  return (
    isGitHub(b) - isGitHub(a) ||
    isNamedForCve(b) - isNamedForCve(a) ||
    Number(b.fromOwnStream ?? false) - Number(a.fromOwnStream ?? false) ||
    a.cves.length - b.cves.length ||
    compareText(a.advisory.id, b.advisory.id)
  );
}

/**
 * Aliases make one flaw, and so do one provider's records about one CVE. A notice therefore joins the record of each
 * CVE that it takes in. The CVEs that are named by exactly the same records stay together, as one flaw.
 */
export function groupIntoFlaws(hits: readonly Hit[], ecosystem: Ecosystem): Flaw[] {
  const groups = groupByAlias(hits).map((group) => group.sort(byLead));
  // All of a distribution's records are its own. Elsewhere the id's prefix names the provider.
  const providerOf = ([lead]: Hit[]): string => (ecosystem.filedUnder ? "" : (lead?.advisory.id.split("-")[0] ?? ""));
  const mentions = groups.flatMap((group, index) =>
    sortedSet(group.flatMap(({ cves }) => cves)).map((cve) => ({ cve, index, key: `${providerOf(group)} ${cve}` })),
  );
  const perCve = [...groupBy(mentions, ({ key }) => key).values()];
  const sharingRecords = groupBy(perCve, (ofCve) => ofCve.map(({ index }) => index).join());

  const flaws = [...sharingRecords.values()].map((together) => ({
    hits: (together[0] ?? []).flatMap(({ index }) => groups[index] ?? []).sort(byLead),
    cves: sortedSet(together.flat().map(({ cve }) => cve)),
  }));
  const withoutCve = groups.filter((group) => group.every(({ cves }) => cves.length === 0));
  flaws.push(...withoutCve.map((group) => ({ hits: group, cves: [] })));

  // The flaws with the fewest records choose their ids first, since they have the least choice.
  const taken = new Set<string>();
  return flaws
    .sort((a, b) => a.hits.length - b.hits.length)
    .map((flaw) => {
      const id = flaw.hits.find(({ advisory }) => !taken.has(advisory.id))?.advisory.id ?? flaw.cves[0] ?? "";
      taken.add(id);
      return { id, ...flaw };
    });
}
