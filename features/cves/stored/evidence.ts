import { LRUCache } from "lru-cache";
import type { Advisory } from "../../../domain/claims/claims.js";
import { type Evidence, mentionsOf } from "../../../domain/cve/evidence.js";
import { readCveRecord } from "../../../sources/cvelist/record.js";
import { readKevEntry } from "../../../sources/kev/record.js";
import { readNvdRecord } from "../../../sources/nvd/record.js";
import { readOsvRecord } from "../../../sources/osv/record.js";
import { isAdvisoryAddress, readLinks } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import {
  addressKey,
  type PresentVersion,
  readRecord,
  readRecordText,
  readVersion,
} from "../../../warehouse/ledger/records.js";

/** The sources that file their records under the CVE's own id. */
export const FILED_BY_CVE = ["cvelist", "nvd", "kev"] as const;

export interface StoredEvidence extends Evidence {
  /** The version behind each claim, by address key. */
  versions: Map<string, PresentVersion>;
  /** The sources whose latest word on this CVE could not be read. */
  quarantined: string[];
}

const advisories = new LRUCache<string, Advisory>({ maxSize: 16 << 20 });

export function readAdvisory(generation: Generation, hash: string): Advisory {
  const known = advisories.get(hash);
  if (known) return known;
  const text = readRecordText(generation, hash);
  const advisory = readOsvRecord(JSON.parse(text));
  advisories.set(hash, advisory, { size: text.length });
  return advisory;
}

// A distribution's notice names many CVEs, and would be parsed for each.
const briefs = new LRUCache<string, Advisory>({ maxSize: 48 << 20 });

/** Without the lists of versions, which are most of a record and say nothing about a CVE. */
function briefOfAdvisory(generation: Generation, hash: string): Advisory {
  const known = briefs.get(hash);
  if (known) return known;
  const brief = readOsvRecord(readRecord(generation, hash), { brief: true });
  briefs.set(hash, brief, {
    size: 600 + (brief.description?.length ?? 0) + 150 * brief.references.length + 400 * brief.affected.length,
  });
  return brief;
}

/** What the sources said about a CVE in a generation: by default, the snapshot's own. */
export function gatherEvidence(
  generation: Generation,
  id: string,
  { generation: generationNumber = Infinity, links = readLinks(generation, "cve", id) } = {},
): StoredEvidence {
  const versions = new Map<string, PresentVersion>();
  const find = (key: string): string | null => {
    const version = readVersion(generation, key, generationNumber);
    if (version) versions.set(key, version);
    return version?.hash ?? null;
  };
  const read = <T>(source: string, parse: (record: unknown) => T): T | null => {
    const hash = find(addressKey({ source, kind: "record", id }));
    return hash === null ? null : parse(readRecord(generation, hash));
  };
  const linked = links
    .filter(isAdvisoryAddress)
    .flatMap((key) => find(key) ?? [])
    .map((hash) => briefOfAdvisory(generation, hash));
  const quarantined = FILED_BY_CVE.filter((source) => find(addressKey({ source, kind: "quarantined", id })) !== null);
  const announced =
    quarantined.includes("cvelist") || find(addressKey({ source: "cvelist", kind: "announced", id })) !== null;
  return {
    id,
    cvelist: read("cvelist", readCveRecord),
    nvd: read("nvd", readNvdRecord),
    kev: read("kev", readKevEntry),
    mentions: mentionsOf(id, linked),
    announced,
    versions,
    quarantined,
  };
}
