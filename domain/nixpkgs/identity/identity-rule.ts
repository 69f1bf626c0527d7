// The input and the result of an identity rule, which tests whether a package is the project that a CVE is about.
import type { Product } from "../../claims/claims.js";
import type { Identity } from "../packages.js";
import type { Profile } from "./profile.js";
import type { NamedProduct, Subject } from "./subject.js";

export interface IdentityMatch {
  identity: Identity;
  /** The name, address, CPE or CVE id that is the evidence for the match. */
  derivedFrom: string;
  /** The entries that are about this package, whose ranges apply. */
  products: Product[];
}

/** Maps the key of a product or a repository to the CVE which showed that it is this package. */
export type Precedents = ReadonlyMap<string, string>;

/** One package and one CVE that are being compared. */
export interface Pair {
  profile: Profile;
  subject: Subject;
  /** The CVE's products that have the package's name. */
  namesakes: NamedProduct[];
  precedents: Precedents;
}

/** Returns a match, or null when the rule finds no evidence, so that the next rule is tried. */
export type Rule = (pair: Pair) => IdentityMatch | null;

export function shownBy(identity: Identity, derivedFrom: string, about: readonly NamedProduct[]): IdentityMatch {
  return { identity, derivedFrom, products: about.map(({ product }) => product) };
}
