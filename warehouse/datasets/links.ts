// The `links` pack only ever grows, so it also leads to what named a key in the past.
import type { Generation } from "../generations/generation.js";
import { collectionName, isQuarantined, parseAddress } from "../ledger/records.js";
import { LINKS } from "../packs.js";

/** What a key's list holds, by the key's kind. */
export type LinkKind =
  /** The address keys of the advisories, exploits and issues that name a CVE in any way. */
  | "cve"
  /** Those of the advisories that have another id, in upper case, as an alias or in an unusual letter case. */
  | "alias"
  /** Those of the advisories that name a package key. */
  | "package"
  /** The package keys that end in a short name. */
  | "short"
  /** The names with capitals whose package key this is in lower case. */
  | "capitals"
  /** For a distribution's binary package, by package key: each `BinaryOrigin` as JSON. */
  | "binary"
  /** An ecosystem's streams. */
  | "streams"
  /** The months in which an ecosystem's advisories were published. */
  | "months"
  /** For `kev`, or `osv/PART`: the `versionLink` of each record whose subject could not be read. */
  | "unreadable";

/** Names one version of a record. */
export function versionLink(address: string, hash: string): string {
  return `${hash} ${address}`;
}

export function parseVersionLink(link: string): { address: string; hash: string } {
  const space = link.indexOf(" ");
  return { hash: link.slice(0, space), address: link.slice(space + 1) };
}

export function linkKey(kind: LinkKind, name: string): string {
  return `${kind}/${name}`;
}

export function parseLinkKey(key: string): [kind: LinkKind, name: string] {
  const slash = key.indexOf("/");
  return [key.slice(0, slash) as LinkKind, key.slice(slash + 1)];
}

export function readLinks(generation: Generation, kind: LinkKind, name: string): string[] {
  return (generation.pack(LINKS).json(linkKey(kind, name)) as string[] | null) ?? [];
}

/** Quarantined records, exploits and issues are linked too. */
export function isAdvisoryAddress(address: string): boolean {
  return address.startsWith("osv/");
}

/** The ids of the advisories that name a key, or seem to, and whose newest version is in quarantine. */
export function unreadableAdvisories(generation: Generation, kind: "cve" | "package", name: string): string[] {
  if (!generation.manifest.counts[collectionName("osv", "quarantined")]) return [];
  const ids = new Set(readLinks(generation, kind, name).map((address) => parseAddress(address).id));
  return [...ids].filter((id) => isQuarantined(generation, "osv", id));
}
