// Compares an installed version with a bound, which is one end of an interval. The two may have no known order.
import { getOrCompute } from "../memoize.js";
import { compareDigits, compareLists, digits, MAX_VERSION_LENGTH, type Scheme } from "../versions/scheme.js";

export interface Bound {
  text: string;
  /** The parsed version, or null when the text is outside the scheme's grammar. */
  key: unknown;
}

const COMMIT_HASH = /^(?=.*[a-f])[\da-f]{20,}$/i;

/**
 * Parses a text that names exactly one release into the key that `scheme.compare` takes. Returns null for any other
 * text, such as a range, a branch or a commit hash.
 */
export function releaseKey(text: string, scheme: Scheme): unknown {
  const isRelease = text !== "" && text.length <= MAX_VERSION_LENGTH && scheme.isRelease(text);
  return isRelease && !COMMIT_HASH.test(text) ? scheme.parse(text) : null;
}

export function parseBound(text: string, scheme: Scheme): Bound {
  return { text, key: releaseKey(text, scheme) };
}

const parseInScheme = (scheme: Scheme, text: string): unknown => releaseKey(text, scheme);

/** An installed version, parsed at most once for each scheme. */
export class Installed {
  private readonly keys = new Map<Scheme, unknown>();

  constructor(readonly text: string) {}

  /** Returns the version's key in a scheme, or null when it is not a release in that scheme. */
  keyIn(scheme: Scheme): unknown {
    return getOrCompute(this.keys, scheme, parseInScheme, this.text);
  }
}

/**
 * Returns the numbers that a version starts with: 0.8.3 for `0.8.3ubuntu7.5`, and 2 for `2.x`. Returns null for a date
 * or a word.
 */
function leadingNumbers(text: string): string[] | null {
  const numbers = /^v?(\d+(?:\.\d+)+|\d+(?=\.|$))/.exec(text)?.[1];
  return numbers?.split(".").map(digits) ?? null;
}

/**
 * Orders a version and a bound by their leading numbers alone. Returns null where those are equal, because the rest of
 * the bound would decide, and it cannot be parsed.
 */
function compareLeadingNumbers(version: string, bound: string): number | null {
  const ofVersion = leadingNumbers(version);
  const ofBound = leadingNumbers(bound);
  if (!ofVersion || !ofBound) return null;
  const order = compareLists(ofVersion.slice(0, ofBound.length), ofBound, compareDigits, "0");
  return order === 0 ? null : order;
}

function startsWithDigit(text: string): boolean {
  const code = text.charCodeAt(0);
  return code >= 48 && code <= 57;
}

/** Compares two parsed versions, by the scheme's own rule for bounds where it has one. */
export function compareKeyToBound(key: unknown, boundKey: unknown, scheme: Scheme): number {
  return scheme.compareToBound?.(key, boundKey) ?? scheme.compare(key, boundKey);
}

/**
 * Compares an installed version with a bound. The result is negative when the version is below the bound, zero when it
 * equals it, positive when it is above it, and null when the two cannot be ordered.
 */
export function compareToBound(installed: Installed, bound: Bound, scheme: Scheme): number | null {
  const key = installed.keyIn(scheme);
  if (key === null) return null;
  // Maven and RPM accept any text, and would put a bound such as `RELEASE` or `v2.1` below every number.
  const isNumberedAlike = !scheme.ordersAnyText || startsWithDigit(installed.text) === startsWithDigit(bound.text);
  if (bound.key !== null && isNumberedAlike) return compareKeyToBound(key, bound.key, scheme);

  // The scheme cannot order this bound, so only its text and its leading numbers are left to go by.
  if (installed.text.replace(/^v/, "") === bound.text.replace(/^v/, "")) return 0;
  return compareLeadingNumbers(installed.text, bound.text);
}
