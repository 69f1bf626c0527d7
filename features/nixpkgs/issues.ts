import type { TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { perGeneration } from "../../warehouse/generations/generation.js";
import { ISSUE_INDEX } from "./datasets.js";

/** Returns all issues and pull requests by number, newest first. There are few enough to keep in memory. */
export const trackerEntries = perGeneration((generation) => {
  const all = [...generation.pack(ISSUE_INDEX).entries()].map(
    ([, value]) => JSON.parse(value.toString()) as TrackerIssue,
  );
  return new Map(all.sort((a, b) => b.number - a.number).map((issue) => [issue.number, issue]));
});

export const trackerIssues = perGeneration((generation) =>
  [...trackerEntries(generation).values()].filter(({ isPull }) => !isPull),
);

/** Returns the CVEs that any issue names. */
export const trackedCves = perGeneration(
  (generation) => new Set(trackerIssues(generation).flatMap(({ cves }) => cves)),
);
