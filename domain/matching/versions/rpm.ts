// rpmvercmp on epoch, version and release (https://rpm-software-management.github.io/rpm/man/rpm-version.7).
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

function rank(segment: string): number {
  return segment === "~" ? 0 : segment === END ? 1 : segment === "^" ? 2 : isDigits(segment) ? 4 : 3;
}

function compareSegments(a: string[], b: string[]): number {
  return compareLists(
    a,
    b,
    (x, y) => rank(x) - rank(y) || (isDigits(x) ? compareDigits(x, y) : compareText(x, y)),
    END,
  );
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
    compareDigits(a.epoch, b.epoch) ||
    compareSegments(a.version, b.version) ||
    (a.release && b.release
      ? compareSegments(a.release, b.release)
      : Number(a.release !== null) - Number(b.release !== null)),
};
