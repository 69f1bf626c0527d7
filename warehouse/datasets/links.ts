// The `links` pack leads from a key, such as a CVE or a package, to the records that name it. A key's list only ever
// grows, so it also leads to what named the key in the past.
import { sortedSet } from "../../domain/common/lists.js";
import type { Generation } from "../generations/generation.js";
import { LEDGER } from "../ledger/datasets.js";
import { definePack } from "./dataset.js";

export const LINKS = definePack({ name: "links", version: 4, inputs: LEDGER, confidential: "same_keys" });

/** The kinds of key, each with what its list holds. */
export type LinkKind =
  /** The address keys of the advisories, exploits and issues that name a CVE in any way. */
  | "cve"
  /** Those of the advisories that have another id, in upper case, as an alias or in an unusual letter case. */
  | "alias"
  /** Those of the advisories that name a package key. */
  | "package"
  /** The CVEs whose records name a product, by one of its `productKeysIn`. */
  | "product"
  /** The package keys that end in a short name. */
  | "short"
  /** The names with capitals whose package key this is in lower case. */
  | "capitals"
  /** For a distribution's binary package, by `binaryKey`: each `BinaryOrigin` as JSON. */
  | "binary"
  /** An ecosystem's streams. */
  | "streams"
  /** The months in which an ecosystem's advisories were published. */
  | "months"
  /** For a confidential source's name: the ecosystems that its advisories are about. */
  | "ecosystems"
  /** For a source, or `SOURCE/PART`: the `versionLink` of each record whose subject could not be read. */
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

/** Returns a key's list, with what confidential sources add to it. */
export function readLinks(generation: Generation, kind: LinkKind, name: string): string[] {
  const links = readPublicLinks(generation, kind, name);
  const confidential = readConfidentialLinks(generation, kind, name);
  return confidential.length === 0 ? links : sortedSet([...links, ...confidential]);
}

export function readPublicLinks(generation: Generation, kind: LinkKind, name: string): string[] {
  return (generation.pack(LINKS).json(linkKey(kind, name)) as string[] | null) ?? [];
}

export function readConfidentialLinks(generation: Generation, kind: LinkKind, name: string): string[] {
  return (generation.confidentialPack(LINKS)?.json(linkKey(kind, name)) as string[] | null | undefined) ?? [];
}
