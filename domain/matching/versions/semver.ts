// SemVer 2.0 (https://semver.org/#spec-item-11) and the schemes that are a variation on it.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, isDigits, type Scheme } from "./scheme.js";

interface Key {
  numbers: string[];
  prerelease: string[];
  build: string[];
}

// This accepts any count of numbers, and a prerelease without its hyphen after a dot-separated number, as in
// `1.0.0beta`. Both occur in old npm packages.
const VERSION = /^[v=]?(\d+(?:\.\d+)*)(?:(?:-|(?<=\.\d+)\.?(?=[a-z]))([\w.-]+))?(?:\+([\w.+-]+))?$/i;

function parse(text: string): Key | null {
  const [, core, prerelease, build] = VERSION.exec(text) ?? [];
  if (core === undefined) return null;
  return {
    numbers: core.split(".").map(digits),
    prerelease: prerelease?.split(".") ?? [],
    build: build?.split(".") ?? [],
  };
}

function compareIdentifiers(a: string, b: string): number {
  const aNumeric = isDigits(a);
  const bNumeric = isDigits(b);
  return aNumeric && bNumeric
    ? compareDigits(digits(a), digits(b))
    : Number(bNumeric) - Number(aNumeric) || compareText(a, b);
}

function compare(a: Key, b: Key): number {
  return (
    compareLists(a.numbers, b.numbers, compareDigits, "0") ||
    Number(a.prerelease.length === 0) - Number(b.prerelease.length === 0) ||
    compareLists(a.prerelease, b.prerelease, compareIdentifiers)
  );
}

const WILDCARD = /^v?[\d.]+\.x(\.|$)/i;
/** What Yarn, release tools and Go's `replace` write where a package has no version of its own. */
const PLACEHOLDER = /^v?0\.0\.0-(use\.local|development|managed|placeholder|semantic[\w-]*|00010101000000-0+)$/i;

const isRelease = (text: string): boolean => !WILDCARD.test(text) && !PLACEHOLDER.test(text);

export const semver: Scheme<Key> = { name: "SemVer", extendsSemver: true, parse, isRelease, compare };

/** NuGet's order is SemVer's without regard to letter case. */
export const nuget: Scheme<Key> = { ...semver, name: "NuGet", parse: (text) => parse(text.toLowerCase()) };

/** Pub's order is SemVer's, except that build metadata counts. */
export const pub: Scheme<Key> = {
  ...semver,
  name: "Pub",
  compare: (a, b) => compare(a, b) || compareLists(a.build, b.build, compareIdentifiers),
};

/** Go's order is SemVer's. The toolchain's own versions are written `go1.21rc2`, and experiment flags may follow. */
export const go: Scheme<Key> = {
  ...semver,
  name: "Go",
  parse: (text) => parse(text.replace(/^go(\S+).*/, "$1").replace(/^(v?\d+\.\d+)(beta|rc)(\d+)$/, "$1.0-$2.$3")),
};

/** Bitnami's order is SemVer's, except that a trailing `-N` is the image's revision and not a prerelease. */
export const bitnami: Scheme<Key> = {
  ...semver,
  name: "Bitnami",
  parse: (text) => parse(text.replace(/-r?(\d+)$/, "+$1")),
  compare: (a, b) => compare(a, b) || compareLists(a.build, b.build, compareIdentifiers, "0"),
};
