// Reads stored advisories, whichever source they came from.
import { LRUCache } from "lru-cache";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import type { Advisory } from "../../../domain/claims/claims.js";
import type { ClaimOptions } from "../../../domain/claims/kinds.js";
import { sourceOfProvider } from "../../../domain/claims/providers.js";
import { isPresent, sum } from "../../../domain/common/lists.js";
import { sourceNamed, sourcesClaiming } from "../../../sources/registry.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { addressKey, collectionName, parseAddress, type RecordAddress } from "../../../warehouse/ledger/address.js";
import { addressTestFor, readClaim } from "../../../warehouse/ledger/claims.js";
import { isQuarantined } from "../../../warehouse/ledger/records.js";
import { PACKAGES } from "./datasets.js";
import { readPackageList } from "./package-lists.js";

/** The sources that hold advisories. */
export const ADVISORY_SOURCES = sourcesClaiming("advisory").map(({ name }) => name);

/** Whether an address is that of an advisory. A key's links also lead to exploits, issues and quarantined bytes. */
export const isAdvisoryAddress = addressTestFor("advisory");

export function advisoryAddress({ provider, id }: Pick<Advisory, "provider" | "id">): string {
  return addressKey({ source: sourceOfProvider(provider), kind: "record", id });
}

/** Returns the address of the advisory that has an `advisoryKey`. A key with a provider is its address already. */
export function addressOfAdvisoryKey(key: string): string {
  return isAdvisoryAddress(key) ? key : advisoryAddress({ provider: "osv", id: key });
}

/** Estimates the memory that an advisory takes. */
function sizeOf({ description, references, affected, statements = [] }: Advisory): number {
  const versions = sum(affected.map((entry) => entry.versions.length));
  return (
    600 +
    (description?.length ?? 0) +
    150 * references.length +
    400 * (affected.length + statements.length) +
    30 * versions
  );
}

/** Returns a reader that keeps parsed advisories, because a distribution's notice is read for each of its many CVEs. */
function cachingReader(maxSize: number, options: ClaimOptions) {
  const cache = new LRUCache<string, Advisory>({ maxSize, sizeCalculation: sizeOf });
  return (generation: Generation, address: string, hash: string): Advisory => {
    const source = sourceNamed(address.slice(0, address.indexOf("/")));
    const key = `${hash} ${source.name} ${source.parserVersion}`;
    const cached = cache.get(key);
    if (cached) return cached;
    const advisory = readClaim(generation, { source, kind: "advisory", hash }, options);
    cache.set(key, advisory);
    return advisory;
  };
}

/** Reads one version of the advisory at an address. */
export const readAdvisory = cachingReader(16 << 20, {});

/** Reads it without its lists of versions, which are most of a record and say nothing about a CVE. */
export const readBriefAdvisory = cachingReader(24 << 20, { brief: true });

/** Counts the advisories whose newest version is in quarantine. */
export function countQuarantinedAdvisories({ counts }: Manifest): number {
  return sum(ADVISORY_SOURCES.map((source) => counts[collectionName(source, "quarantined")] ?? 0));
}

/** Returns the advisories that name a key, or seem to, and whose newest version is in quarantine. */
export function unreadableAdvisories(
  generation: Generation,
  kind: "cve" | "package",
  name: string,
): Omit<RecordAddress, "kind">[] {
  if (countQuarantinedAdvisories(generation.manifest) === 0) return [];
  const linked = readLinks(generation, kind, name).map(parseAddress);
  const distinct = new Map(linked.map(({ source, id }) => [`${source}/${id}`, { source, id }]));
  return [...distinct.values()].filter(
    ({ source, id }) => ADVISORY_SOURCES.includes(source) && isQuarantined(generation, source, id),
  );
}

/** Returns what every advisory says about a package, as one list for each scope. */
export function readPackageLists(generation: Generation, key: string): ReturnType<typeof readPackageList>[] {
  const packs = [generation.pack(PACKAGES), generation.confidentialPack(PACKAGES)].filter(isPresent);
  return packs.map((pack) => readPackageList(pack, key));
}
