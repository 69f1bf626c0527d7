import { HOUR, latest } from "../../domain/time.js";
import { collectionOf } from "../records.js";
import { loadedParts } from "./catalogue.js";
import { conditionOf, type Coverage, coverageOf, type View } from "./coverage.js";

/** From this many records on, an ecosystem changes so often that its newest record dates a mirror's copy. */
const BUSY = 2000;

export interface PackageCoverage {
  sources: Coverage;
  ecosystems: Coverage;
  /** OSV records that could not be read. One that was never readable may name any package. */
  quarantined: number;
}

export function packageCoverage(view: View, ecosystems: Iterable<string>): PackageCoverage {
  const osv = conditionOf(view, "osv");
  const conditions = [...new Set(ecosystems)].sort().map((name): [string, Coverage[string]] => {
    const part = loadedParts(view.snapshot).get(name);
    const condition = part && osv.parts[part.part];
    if (!part || !condition)
      return [name, { state: "not_loaded", dataAsOf: null, ageHours: null, reason: "never loaded" }];
    // A quiet ecosystem is as fresh as OSV as a whole, but never fresher than its last check.
    const own = part.records >= BUSY && (condition.stale || part.origin === "mirror");
    const newest = (own ? part.newestAt : latest([part.newestAt, osv.dataAsOf])) ?? part.checkedAt;
    const dataAsOf = [newest, part.checkedAt].sort()[0] ?? null;
    const ageHours = dataAsOf === null ? null : Math.max(0, Math.floor((view.now - Date.parse(dataAsOf)) / HOUR));
    return [name, { state: condition.state, dataAsOf, ageHours, reason: condition.reason }];
  });
  return {
    sources: coverageOf(view, ["osv", "kev", "epss"]),
    ecosystems: Object.fromEntries(conditions),
    quarantined: view.snapshot.manifest.counts[collectionOf("osv", "quarantined")] ?? 0,
  };
}
