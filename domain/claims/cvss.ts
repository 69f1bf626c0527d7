import calculator from "ae-cvss-calculator";
import { LRUCache } from "lru-cache";
import type { Severity } from "./severity.js";

/** The CVSS versions, in order of preference among one author's scores. */
export const CVSS_VERSIONS = ["4.0", "3.1", "3.0", "2.0"] as const;
export type CvssVersion = (typeof CVSS_VERSIONS)[number];

/** The authors of scores and weaknesses, in order of precedence. `forge` is GitHub. */
export const AUTHORS = ["cna", "nvd", "forge", "adp", "osv"] as const;
export type Author = (typeof AUTHORS)[number];

export interface Score {
  author: Author;
  version: CvssVersion;
  score: number;
  severity: Severity;
  /** The specification's own name for the band, which has `none` for 0.0. */
  range: Exclude<Severity, "unknown"> | "none";
  vector: string | null;
}

const V3_METRICS = ["AV", "AC", "PR", "UI", "S", "C", "I", "A"];
const SCHEMES = {
  "4.0": { Vector: calculator.Cvss4P0, base: ["AV", "AC", "AT", "PR", "UI", "VC", "VI", "VA", "SC", "SI", "SA"] },
  "3.1": { Vector: calculator.Cvss3P1, base: V3_METRICS },
  "3.0": { Vector: calculator.Cvss3P0, base: V3_METRICS },
  "2.0": { Vector: calculator.Cvss2, base: ["AV", "AC", "Au", "C", "I", "A"] },
};

export function versionOfVector(vector: string): CvssVersion | null {
  const stated = /^\s*CVSS:(\d\.\d)\//i.exec(vector)?.[1] ?? (/\bAu:/i.test(vector) ? "2.0" : null);
  return CVSS_VERSIONS.find((version) => version === stated) ?? null;
}

/** Returns an author's score: the stated number, or else the vector's base score. Returns null if neither is usable. */
export function scoreOf(author: Author, version: CvssVersion, vector: string | null, stated?: unknown): Score | null {
  const given = typeof stated === "number" && stated >= 0 && stated <= 10 ? stated : null;
  const score = given ?? (vector === null ? null : baseScore(version, vector));
  if (score === null) return null;
  const range = rangeOf(version, score);
  return { author, version, score, severity: range === "none" ? "unknown" : range, range, vector };
}

/** Sorts scores by author, then by CVSS version, and then with the highest first. */
export function byPrecedence(a: Score, b: Score): number {
  return (
    AUTHORS.indexOf(a.author) - AUTHORS.indexOf(b.author) ||
    CVSS_VERSIONS.indexOf(a.version) - CVSS_VERSIONS.indexOf(b.version) ||
    b.score - a.score
  );
}

export function bestScore<S extends Score>(scores: readonly S[]): S | null {
  return scores.toSorted(byPrecedence)[0] ?? null;
}

function rangeOf(version: CvssVersion, score: number): Score["range"] {
  if (score === 0) return "none";
  if (score >= 9 && version !== "2.0") return "critical";
  if (score >= 7) return "high";
  return score >= 4 ? "medium" : "low";
}

// The library takes a fifth of a millisecond per vector, and few distinct ones occur.
const baseScoreCache = new LRUCache<string, { score: number | null }>({ max: 20_000 });

function baseScore(version: CvssVersion, vector: string): number | null {
  const key = `${version} ${vector}`;
  const known = baseScoreCache.get(key) ?? { score: computeBaseScore(version, vector) };
  baseScoreCache.set(key, known);
  return known.score;
}

/**
 * Checks that a vector has all base metrics, and passes only those to the library. The library would score an
 * incomplete vector as 0, and would let threat metrics into a 4.0 base score.
 */
function computeBaseScore(version: CvssVersion, vector: string): number | null {
  const { Vector, base } = SCHEMES[version];
  const parts = vector
    .toUpperCase()
    .replace(/[()\s]/g, "")
    .split("/");
  const metrics: string[] = [];
  for (const name of base) {
    const value = parts.find((part) => part.startsWith(`${name.toUpperCase()}:`))?.slice(name.length + 1);
    if (value === undefined || !/^[A-W]$/.test(value)) return null;
    metrics.push(`${name}:${value}`);
  }
  try {
    return new Vector(metrics.join("/")).calculateScores().overall;
  } catch {
    return null;
  }
}
