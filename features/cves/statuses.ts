// Says for many ids at once which are not ordinary published CVEs.
import { type ReadContext, requireLoaded } from "../status/coverage.js";
import type { Allocation, Allocations } from "./allocations.js";
import { CVE_SOURCES, findCve } from "./lookup.js";
import { type CveStatus, describeAvailability } from "./status.js";
import { parsePrimary } from "./stored/document.js";

const MAX_LIVE_LOOKUPS = 10;

const NOT_ASKED: Allocation = {
  kind: "unchecked",
  reason: `one request looks up at most ${MAX_LIVE_LOOKUPS} ids; ask again`,
};

/** Answers from the store, and asks CVE Services about the first few ids that the store does not have. */
export async function readStatuses(context: ReadContext, allocations: Allocations, ids: string[]) {
  requireLoaded(context, ...CVE_SOURCES);
  const statuses: Record<string, CveStatus | null> = {};
  const publishedAt: Record<string, string | undefined> = {};
  const missing: string[] = [];
  for (const id of ids) {
    const cve = findCve(context, id);
    statuses[id] = cve && describeAvailability(cve.availability, cve.document?.header.sources.includes("nvd") ?? false);
    publishedAt[id] = (cve?.document && parsePrimary(cve.document)?.published) ?? undefined;
    if (!cve) missing.push(id);
  }

  const { offline } = allocations.upstream;
  const uncached = missing.filter((id) => !allocations.cached(id));
  const deferred = offline ? [] : uncached.slice(MAX_LIVE_LOOKUPS);
  const pendingReasons: Record<string, string> = {};
  await Promise.all(
    missing.map(async (id) => {
      const allocation = deferred.includes(id) ? NOT_ASKED : await allocations.of(id);
      if (allocation.kind === "unchecked") pendingReasons[id] = allocation.reason;
      else statuses[id] = describeAvailability(allocation.kind, false);
    }),
  );

  const pendingIds = missing.filter((id) => id in pendingReasons);
  const summary = {
    requested: ids.length,
    cached: ids.length - uncached.length,
    attempted: offline ? 0 : uncached.length - deferred.length,
    pending: pendingIds.length,
  };
  return { statuses, publishedAt, pendingIds, pendingReasons, summary };
}
