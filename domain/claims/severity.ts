/** Most severe first. */
export const SEVERITIES = ["critical", "high", "medium", "low", "unknown"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Orders severities, the most severe first. */
export function bySeverity(a: Severity, b: Severity): number {
  return SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b);
}

/** The words in which distributions rate a flaw in their own package, most severe first. */
const DISTRIBUTION_RATINGS = new Map<string, Severity>([
  ["critical", "critical"],
  ["important", "high"],
  ["high", "high"],
  ["moderate", "medium"],
  ["medium", "medium"],
  ["low", "low"],
  ["negligible", "low"],
  ["unimportant", "low"],
]);

/** Returns the most severe of some ratings, in lower case. Words such as "not yet assigned" are no rating. */
export function worstRating(words: readonly (string | null | undefined)[]): string | undefined {
  const given = words.map((word) => word?.trim().toLowerCase().replace(/\*+$/, ""));
  return [...DISTRIBUTION_RATINGS.keys()].find((rating) => given.includes(rating));
}

export function severityOfRating(rating: string): Severity {
  return DISTRIBUTION_RATINGS.get(rating) ?? "unknown";
}

/** Tells whether a rating says that the flaw needs no action in this package. */
export function isDismissiveRating(rating: string | undefined): rating is "negligible" | "unimportant" {
  return rating === "negligible" || rating === "unimportant";
}

/** Reads a publisher's word for a severity. Returns null for a word that has no agreed meaning. */
export function severityOfLabel(label: unknown): Severity | null {
  const word = typeof label === "string" ? label.trim().toLowerCase() : "";
  if (word === "moderate") return "medium";
  return SEVERITIES.find((severity) => severity === word && severity !== "unknown") ?? null;
}
