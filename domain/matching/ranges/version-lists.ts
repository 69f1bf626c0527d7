// Step 3 of the range judge (judge.ts): looks for a version among those that an advisory lists one by one.
import type { PackageEntry } from "../package-advisory.js";
import type { Scheme } from "../versions/scheme.js";
import { compareKeyToBound, type Installed, releaseKey } from "./bounds.js";

const PLAIN_NUMBERS = /^v?[\d.]+$/;

/**
 * Tells whether an entry's list names a version. Both searches find the same text, with or without a leading `v`.
 * - A `thorough` search also parses every listed version, and finds any that is equal in the scheme.
 * - A `quick` search parses only those that contain the version's stem, and have a suffix only if the version has.
 *   It finds `1.0` for `1.0.0`, and `1.0rc1` for `1.0.0rc1`.
 */
export function isListed(
  { versions, ranges }: PackageEntry,
  installed: Installed,
  scheme: Scheme | undefined,
  search: "quick" | "thorough",
): boolean {
  if (versions === "" || installed.text === "") return false;
  const bare = installed.text.replace(/^v(?=\d)/, "");
  const withoutBuild = bare.replace(/\+.*/, "");
  // The stem is the version without trailing zeros, and without a prerelease that follows them: `1.2` for `1.2.0rc1`.
  const stem = withoutBuild.replace(/(\.0+)+([.-]?[a-z].*)?$/i, "");
  const hasSuffix = withoutBuild.length > stem.length && !PLAIN_NUMBERS.test(withoutBuild);
  // Most lists do not contain the stem, and need not be split.
  if (search === "quick" && !versions.includes(stem)) return false;
  // OSV lists Composer's `v1.2` as lying below the fix `1.2.0`, so a stated fix is listed only by its own spelling.
  const isStatedFix = ranges.some(({ events }) => events.some(([kind, text]) => kind === "fixed" && text === bare));
  const key = scheme && !isStatedFix ? installed.keyIn(scheme) : null;
  return versions.split("\n").some((listed) => {
    if (listed === bare || listed === `v${bare}`) return true;
    if (!scheme || key === null) return false;
    const isWorthParsing =
      search === "thorough" || (listed.includes(stem) && (hasSuffix || PLAIN_NUMBERS.test(listed)));
    return isWorthParsing && equalsListed(key, listed, scheme);
  });
}

function equalsListed(key: unknown, listed: string, scheme: Scheme): boolean {
  const listedKey = releaseKey(listed, scheme);
  return listedKey !== null && compareKeyToBound(key, listedKey, scheme) === 0;
}
