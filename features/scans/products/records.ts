// Reads the CVE records that a scan by CPE or by Nixpkgs identity judges.
import { shorten } from "../../../domain/common/text.js";
import { countSteps } from "../../../domain/common/work.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import type { FactsOfCves } from "../../../domain/matching/findings.js";
import { sourceNamed } from "../../../sources/registry.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { gatherEvidence, type StoredEvidence } from "../../cves/stored/evidence.js";
import { type ReadContext, sourceCondition } from "../../status/coverage.js";

export interface ProductOptions {
  facts: FactsOfCves;
  /** Leaves out the CVEs that were published after this time. */
  at?: string;
  /** Leaves out all CVEs but these. */
  onlyCves?: ReadonlySet<string>;
}

/** Reading and parsing a CVE's records takes about as long as this many comparisons. */
const STEPS_PER_CVE = 100;

/** Reads a CVE's records, with the advisories at `links`. Returns null if the options leave it out. */
export function readCve(
  generation: Generation,
  id: string,
  links: string[],
  { at, onlyCves }: ProductOptions,
): StoredEvidence | null {
  if (onlyCves && !onlyCves.has(id)) return null;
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

/** Returns a doubt for each of some sources that has not been loaded, or only in part. */
export function doubtsOnSources(context: ReadContext, sources: readonly string[]): Doubt[] {
  return sources.flatMap((source) => {
    const { title } = sourceNamed(source).about;
    const { loaded, parts } = sourceCondition(context, source);
    if (!loaded) return [doubt("not_loaded", `${title} has not been loaded`)];
    const [missing, condition] = Object.entries(parts).find(([, part]) => !part.loaded) ?? [];
    return missing === undefined
      ? []
      : [doubt("not_loaded", `${title} is loaded only in part (${missing}: ${condition?.reason ?? ""})`)];
  });
}
