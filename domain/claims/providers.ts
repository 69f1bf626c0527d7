// A provider is the database that issued an advisory. One source can carry several: OSV carries GitHub's beside others.
import type { Advisory } from "./claims.js";

/** GitHub's advisory database, as stored data and the API spell it. */
export const GITHUB = "forge";

/** Tells whether a provider's advisories arrive through OSV, where an id is unique among all providers. */
export function isCarriedByOsv(provider: string): provider is typeof GITHUB | "osv" {
  return provider === GITHUB || provider === "osv";
}

/**
 * Returns the key that tells an advisory from all others. It is the bare id for OSV's, and `PROVIDER/ID` for the rest,
 * because several providers may file an advisory under the same id, such as the CVE's.
 */
export function advisoryKey({ provider, id }: Pick<Advisory, "provider" | "id">): string {
  return isCarriedByOsv(provider) ? id : `${provider}/${id}`;
}

/** Returns the provider in a key of the form `PROVIDER/ID`. */
export function providerInKey(key: string | undefined): string | undefined {
  return key?.slice(0, key.indexOf("/"));
}

/** Returns the name of the source that carries a provider's advisories. */
export function sourceOfProvider(provider: string): string {
  return isCarriedByOsv(provider) ? "osv" : provider;
}

/** Guesses the provider of an OSV record from its id. */
export function osvProviderOfId(id: string): typeof GITHUB | "osv" {
  return /^GHSA-/i.test(id) ? GITHUB : "osv";
}
