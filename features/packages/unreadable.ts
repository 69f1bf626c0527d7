// What the records that could not be read may be about.
import { cveIdsIn } from "../../domain/claims/ids.js";
import { parseVersionLink, readLinks } from "../../warehouse/datasets/links.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { collectionName, parseAddress } from "../../warehouse/ledger/address.js";
import { readVersion } from "../../warehouse/ledger/records.js";

/** Returns the ids in a list of `unreadable` links, leaving out the records that have had a newer version since. */
function currentIds(generation: Generation, list: string): string[] {
  return readLinks(generation, "unreadable", list)
    .map(parseVersionLink)
    .filter(({ address, hash }) => readVersion(generation, address)?.hash === hash)
    .map(({ address }) => parseAddress(address).id);
}

const unattributedByPart = perGeneration(() => new Map<string, string[]>());

/** Returns the ids of the advisories in one part of a source that are about a package which cannot be told. */
export function unattributedAdvisories(generation: Generation, source: string, part: string): string[] {
  const list = `${source}/${part}`;
  const known = unattributedByPart(generation);
  const ids = known.get(list) ?? currentIds(generation, list);
  known.set(list, ids);
  return ids;
}

/** Returns a function that tells whether a KEV entry that could not be read may be about a CVE. */
export const unreadableKevEntries = perGeneration((generation): ((cve: string) => boolean) => {
  // An entry is quarantined under what it has in place of a CVE id. If no id shows in that, it may be about any CVE.
  const hasAny = Boolean(generation.manifest.counts[collectionName("kev", "quarantined")]);
  const named = hasAny ? currentIds(generation, "kev").map(cveIdsIn) : [];
  return (cve) => named.some((ids) => ids.length === 0 || ids.includes(cve));
});
