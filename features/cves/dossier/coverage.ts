// Which sources can speak for a CVE. They have their names in the API here.
import { EXPLOIT_INDEXES } from "../../../domain/claims/exploits.js";
import type { Condition } from "../../../domain/coverage/health.js";
import {
  describeCoverage,
  lastCheckedAt,
  perMinute,
  type ReadContext,
  sourceCondition,
} from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";
import { CVE_SOURCES, type StoredCve, unreadableSources } from "../lookup.js";
import type { DossierFacts } from "../stored/facts.js";

interface Standing {
  source: string;
  state: Condition["state"];
  loaded: boolean;
  dataAsOf: string | null;
}

const WHOLE_SOURCES = [...CVE_SOURCES, "tracker", "pkgset"];

const standings = perMinute((context): Standing[] => [
  ...WHOLE_SOURCES.map((source) => {
    const { state, loaded, dataAsOf } = sourceCondition(context, source);
    return {
      source: wireName(source),
      state,
      loaded,
      dataAsOf: dataAsOf ?? lastCheckedAt(context.generation.manifest, source),
    };
  }),
  ...EXPLOIT_INDEXES.map((index) => {
    const {
      state = "not_loaded",
      loaded = false,
      dataAsOf = null,
    } = sourceCondition(context, "exploits").parts[index] ?? {};
    const checkedAt = context.generation.manifest.sources.exploits?.parts[index]?.checkedAt ?? null;
    return {
      source: wireName(index),
      state:
        sourceCondition(context, "exploits").parts[index] && context.generation.manifest.sources.exploits?.failure
          ? "failing"
          : state,
      loaded,
      dataAsOf: dataAsOf ?? checkedAt,
    };
  }),
]);

export const dossierCoverage = perMinute((context) => describeCoverage(context, [...WHOLE_SOURCES, "exploits"]));

export interface CveCoverage {
  checked: string[];
  /** Their silence proves nothing. */
  unreached: string[];
  /** Loaded once, and now stale or failing. */
  behind: string[];
}

/** A stale source still answers, but not about a CVE that is newer than its data. */
export function cveCoverage(
  context: ReadContext,
  cve: StoredCve,
  facts: DossierFacts,
  publishedAt: string | null,
): CveCoverage {
  // Without a record that names products or references, there is nothing to map.
  const mappable = facts.records.some(([source]) => source === "cvelist" || source === "nvd");
  const unreadable = [...unreadableSources(context, cve), ...facts.unreadable, ...(mappable ? [] : ["pkgset"])].map(
    wireName,
  );
  const reach: CveCoverage = { checked: [], unreached: [], behind: [] };
  for (const { source, state, loaded, dataAsOf } of standings(context)) {
    const heard = state === "ok" || (state === "stale" && publishedAt !== null && publishedAt <= (dataAsOf ?? ""));
    if (loaded) reach.checked.push(source);
    if (loaded && state !== "ok") reach.behind.push(source);
    if (!heard || unreadable.includes(source)) reach.unreached.push(source);
  }
  return reach;
}
