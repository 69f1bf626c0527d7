// Which sources can speak for a CVE. They have their names in the API here.
import { EXPLOIT_INDEXES } from "../../../domain/exploits.js";
import type { Condition } from "../../../domain/health.js";
import { recordKey } from "../../../domain/wire-names.js";
import type { DossierFacts } from "../../cve-facts.js";
import { conditionOf, coverageOf, lastCheckOf, perMinute, type View } from "../coverage.js";
import { CVE_SOURCES, unreadableSources, type StoredCve } from "../cve-lookup.js";

interface Standing {
  source: string;
  state: Condition["state"];
  loaded: boolean;
  dataAsOf: string | null;
}

const WHOLE_SOURCES = [...CVE_SOURCES, "tracker", "pkgset"];

const standings = perMinute((view): Standing[] => [
  ...WHOLE_SOURCES.map((source) => {
    const { state, loaded, dataAsOf } = conditionOf(view, source);
    return {
      source: recordKey(source),
      state,
      loaded,
      dataAsOf: dataAsOf ?? lastCheckOf(view.snapshot.manifest, source),
    };
  }),
  ...EXPLOIT_INDEXES.map((index) => {
    const { state = "not_loaded", loaded = false, dataAsOf = null } = conditionOf(view, "exploits").parts[index] ?? {};
    const checkedAt = view.snapshot.manifest.sources.exploits?.parts[index]?.checkedAt ?? null;
    return {
      source: recordKey(index),
      state:
        conditionOf(view, "exploits").parts[index] && view.snapshot.manifest.sources.exploits?.failure
          ? "failing"
          : state,
      loaded,
      dataAsOf: dataAsOf ?? checkedAt,
    };
  }),
]);

export const dossierCoverage = perMinute((view) => coverageOf(view, [...WHOLE_SOURCES, "exploits"]));

export interface Reach {
  checked: string[];
  /** Their silence proves nothing. */
  unreached: string[];
  /** Loaded once, and now stale or failing. */
  behind: string[];
}

/** A stale source still answers, but not about a CVE that is newer than its data. */
export function reachOf(view: View, cve: StoredCve, facts: DossierFacts, publishedAt: string | null): Reach {
  // Without a record that names products or references, there is nothing to map.
  const mappable = facts.records.some(([source]) => source === "cvelist" || source === "nvd");
  const unreadable = [...unreadableSources(view, cve), ...facts.unreadable, ...(mappable ? [] : ["pkgset"])].map(
    recordKey,
  );
  const reach: Reach = { checked: [], unreached: [], behind: [] };
  for (const { source, state, loaded, dataAsOf } of standings(view)) {
    const heard = state === "ok" || (state === "stale" && publishedAt !== null && publishedAt <= (dataAsOf ?? ""));
    if (loaded) reach.checked.push(source);
    if (loaded && state !== "ok") reach.behind.push(source);
    if (!heard || unreadable.includes(source)) reach.unreached.push(source);
  }
  return reach;
}
