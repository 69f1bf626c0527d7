// Works out which sources can answer for a CVE. Sources are named here as the API spells them.
import { EXPLOIT_INDEXES, type ExploitIndex } from "../../../domain/claims/exploits.js";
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

interface SourceHealth {
  source: string;
  state: Condition["state"];
  loaded: boolean;
  dataAsOf: string | null;
}

/** The sources that a dossier judges as a whole. The exploit indexes are judged one by one. */
const WHOLE_SOURCES = [...CVE_SOURCES, "tracker", "pkgset"];

function wholeSourceHealth(context: ReadContext, source: string): SourceHealth {
  const { state, loaded, dataAsOf } = sourceCondition(context, source);
  const checkedAt = lastCheckedAt(context.generation.manifest, source);
  return { source: wireName(source), state, loaded, dataAsOf: dataAsOf ?? checkedAt };
}

/** Returns the health of one part of the source `exploits`. A failure of the whole source counts for each part. */
function exploitIndexHealth(context: ReadContext, index: ExploitIndex): SourceHealth {
  const condition = sourceCondition(context, "exploits").parts[index];
  const stored = context.generation.manifest.sources.exploits;
  const { state = "not_loaded", loaded = false, dataAsOf = null } = condition ?? {};
  return {
    source: wireName(index),
    state: condition && stored?.failure ? "failing" : state,
    loaded,
    dataAsOf: dataAsOf ?? stored?.parts[index]?.checkedAt ?? null,
  };
}

const sourceHealth = perMinute((context): SourceHealth[] => [
  ...WHOLE_SOURCES.map((source) => wholeSourceHealth(context, source)),
  ...EXPLOIT_INDEXES.map((index) => exploitIndexHealth(context, index)),
]);

export const dossierCoverage = perMinute((context) => describeCoverage(context, [...WHOLE_SOURCES, "exploits"]));

export interface CveCoverage {
  /** The sources that have been loaded. */
  checked: string[];
  /** The sources that could not answer, so that the lack of a record from them proves nothing. */
  unreached: string[];
  /** The sources that were loaded once, and are now stale or failing. */
  behind: string[];
}

/** Sorts the sources by whether they can answer for a CVE. A stale one can, unless the CVE is newer than its data. */
export function cveCoverage(
  context: ReadContext,
  cve: StoredCve,
  facts: DossierFacts,
  publishedAt: string | null,
): CveCoverage {
  // Without a record that names products or references, there is nothing to map to Nixpkgs.
  const mappable = facts.records.some(([source]) => source === "cvelist" || source === "nvd");
  const unreadable = [...unreadableSources(context, cve), ...facts.unreadable].map(wireName);
  if (!mappable) unreadable.push("pkgset");
  const coverage: CveCoverage = { checked: [], unreached: [], behind: [] };
  for (const { source, state, loaded, dataAsOf } of sourceHealth(context)) {
    const canAnswer = state === "ok" || (state === "stale" && publishedAt !== null && publishedAt <= (dataAsOf ?? ""));
    if (loaded) coverage.checked.push(source);
    if (loaded && state !== "ok") coverage.behind.push(source);
    if (!canAnswer || unreadable.includes(source)) coverage.unreached.push(source);
  }
  return coverage;
}
