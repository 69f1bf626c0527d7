// Sorts a package's hits into flaws, so that each flaw is reported once however many records describe it.
import { compareText, groupBy, sortedSet } from "../common/lists.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import type { Hit } from "./matcher.js";

export interface Flaw {
  /** An id that no other flaw of the package has: that of one of its records, or a CVE's if those are all taken. */
  id: string;
  /** The hits of every record that describes or covers the flaw, in the order of `byLead`. */
  hits: Hit[];
  cves: string[];
}

/** Groups the hits whose records are aliases of one another, directly or through others (a union-find). */
export function groupByAlias(hits: readonly Hit[]): Hit[][] {
  const parents = new Map<string, string>();
  const findRoot = (id: string): string => {
    let root = id;
    for (let parent = parents.get(root); parent !== undefined; parent = parents.get(root)) root = parent;
    if (root !== id) parents.set(id, root);
    return root;
  };
  for (const { advisory } of hits) {
    const root = findRoot(advisory.id);
    for (const alias of advisory.aliases) if (findRoot(alias) !== root) parents.set(findRoot(alias), root);
  }
  return [...groupBy(hits, ({ advisory }) => findRoot(advisory.id)).values()];
}

/**
 * Orders hits by which record should name the flaw. GitHub's leads, since it has a title and a rating. After it, the
 * record of one CVE comes before a notice.
 */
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

type UnnamedFlaw = Omit<Flaw, "id">;

/** Returns the flaws that have CVEs, given the groups of aliases. */
function flawsWithCves(groups: Hit[][], ecosystem: Ecosystem): UnnamedFlaw[] {
  // All of a distribution's records are its own. Elsewhere the id's prefix names the provider.
  const providerOf = ([lead]: Hit[]): string => (ecosystem.filedUnder ? "" : (lead?.advisory.id.split("-")[0] ?? ""));
  // A mention says that the group at `index` names a CVE.
  const mentions = groups.flatMap((group, index) =>
    sortedSet(group.flatMap(({ cves }) => cves)).map((cve) => ({ cve, index, key: `${providerOf(group)} ${cve}` })),
  );
  const mentionsPerCve = [...groupBy(mentions, ({ key }) => key).values()];
  const cvesBySetOfGroups = groupBy(mentionsPerCve, (ofCve) => ofCve.map(({ index }) => index).join());
  return [...cvesBySetOfGroups.values()].map((together) => ({
    hits: (together[0] ?? []).flatMap(({ index }) => groups[index] ?? []).sort(byLead),
    cves: sortedSet(together.flat().map(({ cve }) => cve)),
  }));
}

/** Gives each flaw an id. The flaws with the fewest records choose first, since they have the least choice. */
function assignIds(flaws: UnnamedFlaw[]): Flaw[] {
  const taken = new Set<string>();
  return flaws
    .sort((a, b) => a.hits.length - b.hits.length)
    .map((flaw) => {
      const id = flaw.hits.find(({ advisory }) => !taken.has(advisory.id))?.advisory.id ?? flaw.cves[0] ?? "";
      taken.add(id);
      return { id, ...flaw };
    });
}

/**
 * Groups a package's hits into flaws. Aliases make one flaw, and so do one provider's records about one CVE. A notice
 * therefore joins the record of each CVE that it covers. CVEs that are named by exactly the same records stay together,
 * as one flaw.
 */
export function groupIntoFlaws(hits: readonly Hit[], ecosystem: Ecosystem): Flaw[] {
  const groups = groupByAlias(hits).map((group) => group.sort(byLead));
  const flaws = flawsWithCves(groups, ecosystem);
  for (const group of groups) {
    if (group.every(({ cves }) => cves.length === 0)) flaws.push({ hits: group, cves: [] });
  }
  return assignIds(flaws);
}
