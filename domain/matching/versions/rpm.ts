// The order of RPM's versions: by epoch, version and release, each as rpmvercmp compares them (https://rpm-software-
// management.github.io/rpm/man/rpm-version.7).
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, isDigits, type Scheme } from "./scheme.js";

interface Key {
  epoch: string;
  version: string[];
  release: string[] | null;
}

const END = "";

function segments(text: string): string[] {
  return (text.match(/\d+|[a-z]+|[~^]/gi) ?? []).map((segment) => (isDigits(segment) ? digits(segment) : segment));
}

/** Ranks the kinds of segment: a tilde, the end of the text, a caret, letters, and then a number. */
function rank(segment: string): number {
  if (segment === "~") return 0;
  if (segment === END) return 1;
  if (segment === "^") return 2;
  return isDigits(segment) ? 4 : 3;
}

function compareSegment(a: string, b: string): number {
  return rank(a) - rank(b) || (isDigits(a) ? compareDigits(a, b) : compareText(a, b));
}

function compareSegments(a: string[], b: string[]): number {
  return compareLists(a, b, compareSegment, END);
}

/** Compares two releases. A version without a release is below the same version with any release. */
function compareReleases(a: Key["release"], b: Key["release"]): number {
  return a && b ? compareSegments(a, b) : Number(a !== null) - Number(b !== null);
}

export const rpm: Scheme<Key> = {
  name: "RPM",
  ordersAnyText: true,
  isRelease: (text) => /^[\w.+~^:-]+$/.test(text) && /\d/.test(text),
  parse(text) {
    const [, epoch = "0", version = "", release] = /^(?:(\d+):)?([^-]*)(?:-(.*))?$/s.exec(text) ?? [];
    return {
      epoch: digits(epoch),
      version: segments(version),
      release: release === undefined ? null : segments(release),
    };
  },
  compare: (a, b) =>
    compareDigits(a.epoch, b.epoch) || compareSegments(a.version, b.version) || compareReleases(a.release, b.release),
};
