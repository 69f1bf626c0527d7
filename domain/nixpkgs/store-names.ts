// Reads what the name of a Nix store path, or of a pkg:nix component, says about its package.
import type { Purl } from "../matching/ecosystems/purl.js";

/** Matches the hash and name of a store path, with or without its folder. */
export const STORE_PATH = /(?:^|\/)[\da-z]{32}-([^/]+)$/;

const OUTPUT = /(?:-(?!(?:alpha|beta|pre|rc|unstable|git|esr)$)[a-z]+)$/;
const SOURCE_FILE = /\.(tar(\.\w+)?|tgz|tbz2?|zip|patch|diff|sh|nix|whl|gem|crate|json|conf|pl|py|xml|txt|cabal)$/i;

/**
 * Splits a name such as `openssl-3.0.12-bin` as Nix does, at the first hyphen before a digit, and drops the name of the
 * output. A source file and an unversioned path have no version.
 */
export function splitStoreName(storeName: string): { name: string; version: string | null } {
  const written = storeName.replace(/\.drv$/, "");
  const hyphen = written.search(/-\d/);
  if (hyphen < 0 || SOURCE_FILE.test(written)) return { name: written, version: null };
  return { name: written.slice(0, hyphen), version: written.slice(hyphen + 1).replace(OUTPUT, "") };
}

/** The prefixes that Nixpkgs gives to the packages of a registry, each with that registry's purl type. */
const REGISTRY_PREFIXES: [RegExp, string][] = [
  [/^python\d\.\d+-(.+)$/, "pypi"],
  [/^ruby\d[\d.]*-(.+)$/, "gem"],
];

/** Returns the purl that a Nix package has in its language's registry, or null if its name does not say. */
export function registryPurl(nix: Purl): Purl | null {
  for (const [prefix, type] of REGISTRY_PREFIXES) {
    const name = prefix.exec(nix.name)?.[1];
    if (name !== undefined) return { ...nix, type, name };
  }
  return null;
}

/** Returns a package's name without the interpreter that it was built for, as in `perl5.38.2-libwww-perl`. */
export function withoutInterpreter(name: string): string {
  return name.replace(/^(perl|lua|luajit|ocaml|php)\d[\d.]*-/, "");
}
