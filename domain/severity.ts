/** Most severe first. */
export const SEVERITIES = ["critical", "high", "medium", "low", "unknown"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** A publisher's word for a rating, or null where it has no agreed meaning. */
export function severityOfLabel(label: unknown): Severity | null {
  const word = typeof label === "string" ? label.trim().toLowerCase() : "";
  if (word === "moderate") return "medium";
  return SEVERITIES.find((severity) => severity === word && severity !== "unknown") ?? null;
}
