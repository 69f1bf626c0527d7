// Reads the CVE records that a scan by CPE or by Nixpkgs identity judges.
import { shorten } from "../../../domain/common/text.js";
import { countSteps } from "../../../domain/common/work.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import { sourceNamed } from "../../../sources/registry.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { gatherEvidence, type StoredEvidence } from "../../cves/stored/evidence.js";
import { type ReadContext, sourceCondition } from "../../status/coverage.js";

/** Reading and parsing a CVE's records takes about as long as this many comparisons. */
const STEPS_PER_CVE = 100;

/** Reads a CVE's records, with the advisories at `links`. Returns null if it was not published by the time `at`. */
export function readCve(generation: Generation, id: string, links: string[], at?: string): StoredEvidence | null {
  countSteps(STEPS_PER_CVE);
  const evidence = gatherEvidence(generation, id, { links });
  const publishedAt = evidence.cvelist?.publishedAt ?? evidence.nvd?.publishedAt ?? "";
  return at !== undefined && publishedAt > at ? null : evidence;
}

export function summaryOf({ cvelist, nvd }: Evidence): string | null {
  const description = cvelist?.description ?? nvd?.description ?? null;
  return cvelist?.title ?? (description === null ? null : shorten(description, 200));
}

export function doubtsOnUnreadable(cves: readonly StoredEvidence[]): Doubt[] {
  const unreadable = cves.find(({ quarantined }) => quarantined.some((source) => source !== "kev"));
  return unreadable ? [doubt("quarantined", `the newest version of ${unreadable.id} could not be read`)] : [];
}

/** Returns a doubt for each of some sources that has not been loaded. */
export function doubtsOnUnloaded(context: ReadContext, sources: readonly string[]): Doubt[] {
  return sources
    .filter((source) => !sourceCondition(context, source).loaded)
    .map((source) => doubt("not_loaded", `${sourceNamed(source).about.title} has not been loaded`));
}
