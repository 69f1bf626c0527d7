// What the records that could not be read may be about.
import { cveIdsIn } from "../../domain/claims/ids.js";
import { parseVersionLink, readLinks } from "../../warehouse/datasets/links.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { parseAddress, readVersion } from "../../warehouse/ledger/records.js";

/** The ids of the records in a list of `unreadable` links, where that version is still the one that stands. */
function standingIds(generation: Generation, list: string): string[] {
  return readLinks(generation, "unreadable", list)
    .map(parseVersionLink)
    .filter(({ address, hash }) => readVersion(generation, address)?.hash === hash)
    .map(({ address }) => parseAddress(address).id);
}

const unattributedByPart = perGeneration(() => new Map<string, string[]>());

/** The ids of the records in one part of OSV that are about a package which cannot be told. */
export function unattributedAdvisories(generation: Generation, part: string): string[] {
  const known = unattributedByPart(generation);
  const ids = known.get(part) ?? standingIds(generation, `osv/${part}`);
  known.set(part, ids);
  return ids;
}

/** Gives the test of whether a KEV entry that could not be read may be about a CVE. */
export const unreadableKevEntries = perGeneration((generation): ((cve: string) => boolean) => {
  // An entry is quarantined under what it has in place of a CVE id. If no id shows in that, it may be about any CVE.
  const named = standingIds(generation, "kev").map(cveIdsIn);
  return (cve) => named.some((ids) => ids.length === 0 || ids.includes(cve));
});
