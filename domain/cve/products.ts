// Classifies the entries of a CVE record: placeholders, builds by distributions, and platforms.
import type { Product } from "../claims/claims.js";

const PLACEHOLDER = /^(|0|\*|-|n\/a|none|unspecified|unknown|all|all versions|any)$/i;

/** Tells whether a field is empty or holds only a word that stands in for a value, such as "n/a". */
export function isPlaceholder(value: string | null | undefined): boolean {
  return PLACEHOLDER.test(value?.trim() ?? "");
}

/**
 * Tells whether an entry is a distribution's build, such as openssh in one release of RHEL, whose versions are not the
 * project's own.
 */
export function isRedistribution({ product, packageName, versions, cpes }: Product): boolean {
  // Some projects call their own versions `rpm`. A distribution's have a release after a hyphen, or an epoch.
  const isBuild = versions.some(
    ({ version, lessThan, versionType }) =>
      /^(rpm|deb|apk)$/i.test(versionType ?? "") &&
      (packageName !== undefined || /[-:]/.test(`${version ?? ""}${lessThan ?? ""}`)),
  );
  if (isBuild) return true;
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");
  const renamed = packageName !== undefined && product !== null && !plain(product).includes(plain(packageName));
  return renamed && (versions.length === 0 || cpes.some((cpe) => /^cpe:(\/|2\.3:)o:/.test(cpe)));
}

/** Returns the platforms that some entries are limited to, or undefined if any of them applies to every platform. */
export function platformsOf(products: readonly Product[]): string[] | undefined {
  const stated = products.map(({ platforms = [] }) => platforms.filter((platform) => !isPlaceholder(platform)));
  return stated.length === 0 || stated.some(({ length }) => length === 0) ? undefined : [...new Set(stated.flat())];
}

const OTHER_SYSTEMS = /windows|android|\bios\b|iphone|ipad|\baix\b|solaris|z\/os/i;
const PROCESSORS = /^(x86|x64|arm|32|64)/i;

/** Tells whether platforms name operating systems, and only ones that Nixpkgs does not build for. */
export function areOtherSystems(platforms: readonly string[]): boolean {
  const systems = platforms.filter((platform) => !PROCESSORS.test(platform));
  return (
    systems.length > 0 && systems.every((platform) => OTHER_SYSTEMS.test(platform) && !/linux|mac/i.test(platform))
  );
}
