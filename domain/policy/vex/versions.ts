// Compares the versions in a VEX statement with those in an SBOM.
import { releaseKey } from "../../matching/ranges/bounds.js";
import type { Scheme } from "../../matching/versions/scheme.js";
import { compareUpstream } from "../../matching/versions/upstream.js";

/** Orders two versions by their ecosystem's rules, or by the usual ones for a product in no ecosystem. */
function compare(version: string, other: string, scheme: Scheme | undefined): number | null {
  if (version === other) return 0;
  if (!scheme) return compareUpstream(version, other);
  const keys = [version, other].map((text) => releaseKey(text, scheme));
  return keys.includes(null) ? null : scheme.compare(keys[0], keys[1]);
}

/** Tells whether two texts name the same build of the same version. */
export function isSameVersion(version: string, other: string, scheme: Scheme | undefined): boolean {
  // SemVer's order ignores build metadata, but a statement about one build says nothing about another.
  const buildOf = (text: string): string => /\+(?!incompatible).*/.exec(text)?.[0] ?? "";
  if (buildOf(version) !== buildOf(other)) return false;
  return scheme ? compare(version, other, scheme) === 0 : version.replace(/^v/, "") === other.replace(/^v/, "");
}

interface Constraint {
  operator: string;
  version: string;
}

/** Splits a range such as `vers:npm/>=1.0.0|<2.0.0` into its constraints. Returns null for any other text. */
function constraintsOf(range: string): Constraint[] | null {
  const written = /^vers:[\w.+-]+\/(.+)$/i.exec(range.replace(/\s/g, ""))?.[1];
  const constraints = written?.split("|").filter(Boolean);
  return (
    constraints?.map((constraint) => {
      const [, operator = "=", version = ""] = /^(>=|<=|!=|<|>|=)?(.*)$/.exec(constraint) ?? [];
      return { operator, version: version.replace(/%3A/gi, ":").replace(/%2B/gi, "+") };
    }) ?? null
  );
}

/**
 * Tells whether a `vers:` range (https://github.com/package-url/vers-spec) contains a version. Returns null when the
 * range cannot be read, or its versions cannot be ordered.
 */
export function rangeContains(range: string, version: string, scheme: Scheme | undefined): boolean | null {
  const constraints = constraintsOf(range);
  if (!constraints || constraints.length === 0) return null;
  if (constraints.every((constraint) => constraint.version === "*")) return true;
  const orderTo = ({ version: bound }: Constraint): number | null => compare(version, bound, scheme);
  if (constraints.some((constraint) => orderTo(constraint) === null)) return null;

  const atVersion = constraints.filter((constraint) => orderTo(constraint) === 0);
  if (atVersion.some(({ operator }) => operator === "!=")) return false;
  if (atVersion.length > 0) return atVersion.some(({ operator }) => operator.endsWith("="));
  const bounds = constraints
    .filter(({ operator }) => /[<>]/.test(operator))
    .sort((a, b) => compare(a.version, b.version, scheme) ?? 0);
  if (bounds.length === 0) return constraints.every(({ operator }) => operator === "!=");
  // The version is inside if the nearest bound below it opens an interval, and the nearest above it closes one.
  const below = bounds.findLast((bound) => (orderTo(bound) ?? 0) > 0);
  const above = bounds.find((bound) => (orderTo(bound) ?? 0) < 0);
  return (below?.operator.startsWith(">") ?? true) && (above?.operator.startsWith("<") ?? true);
}
