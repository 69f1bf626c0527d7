import type { TrackerIssue } from "../domain/pkgset/issues.js";
import { ISSUE_INDEX } from "./packs.js";
import { perSnapshot } from "./snapshot.js";

/** Issues and pull requests by number, newest first. There are few enough to hold them all. */
export const trackerEntries = perSnapshot((snapshot) => {
  const all = [...snapshot.pack(ISSUE_INDEX).entries()].map(
    ([, value]) => JSON.parse(value.toString()) as TrackerIssue,
  );
  return new Map(all.sort((a, b) => b.number - a.number).map((issue) => [issue.number, issue]));
});

export const trackerIssues = perSnapshot((snapshot) =>
  [...trackerEntries(snapshot).values()].filter(({ isPull }) => !isPull),
);

/** The CVEs that an issue names. */
export const trackedCves = perSnapshot((snapshot) => new Set(trackerIssues(snapshot).flatMap(({ cves }) => cves)));
