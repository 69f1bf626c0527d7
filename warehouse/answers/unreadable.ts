// What the records that could not be read may be about.
import { cveIdsIn } from "../../domain/ids.js";
import { linksOf, parseVersionLink } from "../links.js";
import { parseAddress, versionOf } from "../records.js";
import { perSnapshot, type Snapshot } from "../snapshot.js";

/** The ids of the records in a list of `unreadable` links, where that version is still the one that stands. */
function standingIds(snapshot: Snapshot, list: string): string[] {
  return linksOf(snapshot, "unreadable", list)
    .map(parseVersionLink)
    .filter(({ address, hash }) => versionOf(snapshot, address)?.hash === hash)
    .map(({ address }) => parseAddress(address).id);
}

const unattributedByPart = perSnapshot(() => new Map<string, string[]>());

/** The ids of the records in one part of OSV that are about a package which cannot be told. */
export function unattributedAdvisories(snapshot: Snapshot, part: string): string[] {
  const known = unattributedByPart(snapshot);
  const ids = known.get(part) ?? standingIds(snapshot, `osv/${part}`);
  known.set(part, ids);
  return ids;
}

/** Gives the test of whether a KEV entry that could not be read may be about a CVE. */
export const unreadableKevEntries = perSnapshot((snapshot): ((cve: string) => boolean) => {
  // An entry is quarantined under what it has in place of a CVE id. If no id shows in that, it may be about any CVE.
  const named = standingIds(snapshot, "kev").map(cveIdsIn);
  return (cve) => named.some((ids) => ids.length === 0 || ids.includes(cve));
});
