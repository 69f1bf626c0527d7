// Compares an installed version with one end of a range. The result can be "cannot be ordered".
import { compareDigits, compareLists, digits, MAX_VERSION_LENGTH, type Scheme } from "../versions/scheme.js";

export interface Bound {
  text: string;
  /** The parsed version, or null when the text is outside the scheme's grammar. */
  key: unknown;
}

const COMMIT_HASH = /^(?=.*[a-f])[\da-f]{20,}$/i;

/** The parsed form of a text that names one release, or null. */
export function releaseKey(text: string, scheme: Scheme): unknown {
  const isRelease = text !== "" && text.length <= MAX_VERSION_LENGTH && scheme.isRelease(text);
  return isRelease && !COMMIT_HASH.test(text) ? scheme.parse(text) : null;
}

export function readBound(text: string, scheme: Scheme): Bound {
  return { text, key: releaseKey(text, scheme) };
}

/** An installed version, parsed at most once for each scheme. */
export class Installed {
  private readonly keys = new Map<Scheme, unknown>();

  constructor(readonly text: string) {}

  /** Null when it is not a release in that scheme. */
  keyIn(scheme: Scheme): unknown {
    if (!this.keys.has(scheme)) this.keys.set(scheme, releaseKey(this.text, scheme));
    return this.keys.get(scheme);
  }
}

/** The numbers that a version starts with: 0.8.3 for `0.8.3ubuntu7.5`, 2 for `2.x`. Null for a date or a word. */
function leadingNumbers(text: string): string[] | null {
  const numbers = /^v?(\d+(?:\.\d+)+|\d+(?=\.|$))/.exec(text)?.[1];
  return numbers?.split(".").map(digits) ?? null;
}

/** Orders by the leading numbers alone. Where those are equal, the rest would decide, and it cannot be read. */
function compareLeniently(version: string, bound: string): number | null {
  const ofVersion = leadingNumbers(version);
  const ofBound = leadingNumbers(bound);
  if (!ofVersion || !ofBound) return null;
  return compareLists(ofVersion.slice(0, ofBound.length), ofBound, compareDigits, "0") || null;
}

function startsWithDigit(text: string): boolean {
  const code = text.charCodeAt(0);
  return code >= 48 && code <= 57;
}

/** Negative when the version is below the bound, zero when it equals it, and null when the two cannot be ordered. */
export function compareToBound(installed: Installed, bound: Bound, scheme: Scheme): number | null {
  const key = installed.keyIn(scheme);
  if (key === null) return null;
  // Maven and RPM accept any text, and would put a bound such as `RELEASE` or `v2.1` below every number.
  const isNumberedAlike = !scheme.ordersAnyText || startsWithDigit(installed.text) === startsWithDigit(bound.text);
  if (bound.key !== null && isNumberedAlike)
    return scheme.compareToBound?.(key, bound.key) ?? scheme.compare(key, bound.key);
  if (installed.text.replace(/^v/, "") === bound.text.replace(/^v/, "")) return 0;
  return compareLeniently(installed.text, bound.text);
}
