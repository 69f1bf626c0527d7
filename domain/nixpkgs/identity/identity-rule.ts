// What a rule of identity is given, and what it answers.
import type { Product } from "../../claims/claims.js";
import type { Profile } from "./profile.js";
import type { NamedProduct, Subject } from "./subject.js";

/** What can show it, strongest first. */
export const IDENTITIES = [
  "cpe",
  "repository",
  "site",
  "registry_name",
  "vendor_and_product",
  "own_name",
  "tracker_issue",
  "other_cve",
] as const;
export type Identity = (typeof IDENTITIES)[number];

export interface IdentityMatch {
  identity: Identity;
  derivedFrom: string;
  /** The entries that are about this package, whose ranges apply. */
  products: Product[];
}

/** For the key of a product or a repository, the CVE which showed that it is this package. */
export type Precedents = ReadonlyMap<string, string>;

/** One package held against one CVE. */
export interface Pair {
  profile: Profile;
  subject: Subject;
  /** The CVE's products that have the package's name. */
  namesakes: NamedProduct[];
  precedents: Precedents;
}

export type Rule = (pair: Pair) => IdentityMatch | null;

export function shownBy(identity: Identity, derivedFrom: string, about: readonly NamedProduct[]): IdentityMatch {
  return { identity, derivedFrom, products: about.map(({ product }) => product) };
}
