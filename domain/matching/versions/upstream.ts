// The order of an upstream project's own versions, as far as it can be told without knowing the project.
// Nix's order would not do: it puts 1.0rc1 after 1.0.
import { LRUCache } from "lru-cache";
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, MAX_VERSION_LENGTH } from "./scheme.js";

interface Parsed {
  numbers: string[];
  /** A patch level such as `p1` or `w`, which comes after the bare release. */
  patch: string;
  /** A `prerelease` comes before the release that its numbers name. A `snapshot` lies anywhere after it. */
  kind: "release" | "prerelease" | "snapshot";
}

const SHAPE = /^v?(\d+(?:[._]\d+)*)(.*)$/;

// Mapping CVEs to nixpkgs compares few distinct versions very often.
const parsed = new LRUCache<string, [Parsed | null]>({
  max: 20_000,
  memoMethod: (written) => [parseUncached(written)],
});
function parse(written: string): Parsed | null {
  if (written.length > MAX_VERSION_LENGTH) return null;
  // The cache cannot store null, so each result is wrapped in a list.
  const [result] = parsed.get(written) ?? parsed.memo(written);
  return result;
}

function parseUncached(written: string): Parsed | null {
  const version = written.trim().toLowerCase();
  if (/^(?=.*[a-f])[\da-f]{7,}$|^[\da-f]{20,}$/.test(version)) return null;
  const [, core, rest = ""] = SHAPE.exec(version) ?? [];
  if (core === undefined) return null;
  const numbers = core.split(/[._]/).map(digits);
  if (/unstable|git|svn|snapshot|nightly/.test(rest)) return { numbers, patch: "", kind: "snapshot" };
  if (/^[-._~+]?(alpha|beta|rc|pre|dev|m\d|[ab]\d)[\w.-]*$/.test(rest))
    return { numbers, patch: rest, kind: "prerelease" };
  if (/^([-._]?(esr|lts|final|release|stable|ga)|\+[\w.]+)?$/.test(rest))
    return { numbers, patch: "", kind: "release" };
  if (/^(-\d+)+$/.test(rest))
    return { numbers: [...numbers, ...rest.slice(1).split("-").map(digits)], patch: "", kind: "release" };
  return /^[-._]?[a-z]{1,2}\d{0,4}$/.test(rest)
    ? { numbers, patch: rest.replace(/^[-._]/, ""), kind: "release" }
    : null;
}

/** Tells whether a text has the form of a version that `compareUpstream` can order. */
export function isUpstreamVersion(version: string): boolean {
  return parse(version) !== null;
}

const isDated = ({ numbers: [first = ""] }: Parsed): boolean => first.length >= 4;
const padded = (patch: string): string => patch.replace(/\d+/, (run) => run.padStart(4, "0"));

/**
 * Compares a version with a bound, and returns -1, 0 or 1. Returns null when the order cannot be told: for a git hash,
 * or where a prerelease or a snapshot would decide it.
 */
export function compareUpstream(version: string, bound: string): number | null {
  const a = parse(version);
  const b = parse(bound);
  if (!a || !b) return null;
  // A date and a number belong to different numberings. Zero starts them all.
  if (isDated(a) !== isDated(b) && b.numbers.some((number) => number !== "0")) return null;
  const order = compareLists(a.numbers, b.numbers, compareDigits, "0");
  if (a.kind === "snapshot") return order >= 0 && a.numbers.some((number) => number !== "0") ? 1 : null;
  if (b.kind === "snapshot") return order < 0 ? -1 : null;
  if (order !== 0) return Math.sign(order);
  if (a.kind === "prerelease") return b.kind === "prerelease" && a.patch === b.patch ? 0 : null;
  return b.kind === "prerelease" ? 1 : compareText(padded(a.patch), padded(b.patch));
}
