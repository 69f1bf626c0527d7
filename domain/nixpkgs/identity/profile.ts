// A profile holds the names and addresses that identify the project behind a Nixpkgs package.
import type { NixPackage } from "../packages.js";
import { plainName, tokensOf } from "./names.js";
import { type Place, placeKey, placesOf } from "./places.js";

export interface Profile {
  nix: NixPackage;
  /** Its names, as `plainName` gives them. */
  names: string[];
  /** The words of its package name. */
  words: string[];
  /** The places of its homepages. */
  homes: Place[];
  /** Its homes, with its changelog and download page. */
  addresses: Place[];
  /** True in a set such as python3Packages, where a binding often has the name of the library that it wraps. */
  inLanguageSet: boolean;
}

const VARIANT_SUFFIX = /-(bin|unwrapped|full|minimal|headless|esr|slim|qt\d?|gtk\d?|server|stable|beta)$/;

export function profileOf(nix: NixPackage): Profile {
  const { attr, pname } = nix;
  const inLanguageSet = attr.includes(".");
  // A major version at the end of a name, as in jinja2, is often no part of the project's own.
  const names = [
    pname,
    pname.replace(VARIANT_SUFFIX, ""),
    plainName(pname).replace(/(?<=[a-z]{4})\d$/, ""),
    ...(inLanguageSet ? [] : [attr]),
  ];
  const homes = placesOf(nix.homepages);
  return {
    nix,
    names: [...new Set(names.map(plainName))],
    words: tokensOf(pname),
    homes,
    addresses: [...homes, ...placesOf(nix.links)],
    inLanguageSet,
  };
}

/** Returns a package's index keys. A package is compared with a CVE only when the two share a key. */
export function keysOfPackage(nix: NixPackage): string[] {
  const { names, addresses } = profileOf(nix);
  const keys = [
    ...names.map((name) => `name/${name}`),
    ...addresses.map(placeKey),
    ...(nix.cpe ? [`cpe/${nix.cpe}`] : []),
    `is/${nix.attr}`,
  ];
  return [...new Set(keys)];
}
