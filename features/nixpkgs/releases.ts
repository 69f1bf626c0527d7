// Finds the first release of a stable NixOS series that contains a commit.
import { RequestFailed } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { iso } from "../../domain/common/time.js";
import { type Containment, firstContaining } from "../../sources/clients/github/containment.js";
import type { Release } from "../../sources/releases/listing.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { type ReadContext, requireLoaded, sourceCondition } from "../status/coverage.js";
import { GITHUB_CACHE_TTL } from "./pull-requests/lookups.js";
import type { OnDemandUpstreams } from "./upstreams.js";

const CONTAINMENT_NOTES: Record<Containment["outcome"], string> = {
  landed: "This is the first published release that contains the commit.",
  not_landed: "No published release contains this exact commit. A cherry-pick has a hash of its own.",
  commit_unknown: "GitHub does not know this hash.",
  series_unknown: "No release of this series has been published.",
  release_history_unresolvable:
    "The history names a revision that GitHub cannot resolve. Asking again will not change that.",
};

const releaseRow = (found: Release | undefined) =>
  found ? { release: found.name, revision: found.revision, publishedAt: found.publishedAt } : null;

/** Throws unless a series' list of releases is current, since a release that has not been read may hold the commit. */
function requireCurrentHistory(context: ReadContext, series: string): void {
  const history = sourceCondition(context, "releases");
  const { state, reason } = history.parts[series] ?? history;
  if (state === "ok" && !context.generation.manifest.sources.releases?.failure) return;
  throw new RequestFailed("upstream_failed", `The release history is not current: ${reason ?? history.reason ?? ""}`, {
    code: "SOURCE_UNAVAILABLE",
    upstream: "the release bucket",
  });
}

export async function findFirstRelease(
  context: ReadContext,
  upstreams: OnDemandUpstreams,
  series: string,
  commit: string,
) {
  requireLoaded(context, "releases");
  const releases = (object(readCurrentRecord(context.generation, "releases", series)).releases ?? []) as Release[];
  const newest = releases.at(-1);
  const search = () => firstContaining(upstreams.github, releases, commit);
  const { outcome, landedIn, lastUncontained } = await upstreams.ask("GitHub", () =>
    upstreams.remember(`contained ${series} ${commit} ${newest?.name ?? ""}`, GITHUB_CACHE_TTL, search),
  );
  if (outcome === "not_landed" || outcome === "series_unknown") requireCurrentHistory(context, series);
  return {
    series,
    commit,
    outcome,
    landedIn: releaseRow(landedIn),
    lastUncontainedRelease: releaseRow(lastUncontained),
    checkedAgainst: newest ? { latestRelease: newest.name, publishedAt: newest.publishedAt } : null,
    note: CONTAINMENT_NOTES[outcome],
    checkedAt: iso(context.now),
  };
}
