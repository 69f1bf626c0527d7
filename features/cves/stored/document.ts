// A stored document is three lines of JSON: a small header, `primary`, and the other members of a look-up's `data`.
// A look-up parses only the header, and splices the rest as bytes.
import type { Advisory, KevEntry } from "../../../domain/claims/claims.js";
import { latest } from "../../../domain/common/time.js";
import { leadAdvisory } from "../../../domain/cve/evidence.js";
import type { Availability, ReconciledCve } from "../../../domain/cve/reconcile.js";
import { addressKey } from "../../../warehouse/ledger/address.js";
import { advisoryView, canonicalView, nvdView, primaryView } from "../../wire/cve.js";
import { wireName } from "../../wire/names.js";
import type { StoredEvidence } from "./evidence.js";
import type { IssueSummary } from "./facts.js";

export interface DocumentHeader {
  availability: Availability;
  /** When the newest of its records was observed. */
  observedAt: string | null;
  /** The hashes of the raw records that a look-up shows, by their name in the response. */
  records: Record<string, string>;
  sources: string[];
  quarantined: string[];
}

export type Primary = ReturnType<typeof primaryView>;

export interface Details {
  canonical: ReturnType<typeof canonicalView>;
  forge?: ReturnType<typeof advisoryView>;
  osv?: ReturnType<typeof advisoryView>;
  nvd?: ReturnType<typeof nvdView>;
  kev?: KevEntry;
  pkgset?: { trackerIssues: IssueSummary[] };
  advisories: { id: string; source: string; relation: string; withdrawn: string | null }[];
}

export interface CveDocument {
  header: DocumentHeader;
  primary: Buffer;
  /** The members of `Details`, without the braces around them. */
  details: Buffer;
  /** The unchanging start of its look-up, if this machine has prepared that. */
  lookupStart?: DeflatedJson;
}

/** Some JSON text, with the same bytes as deflate blocks that more can follow. */
export interface DeflatedJson {
  json: Buffer;
  deflated: Buffer;
}

/** Returns the hashes of the raw records that a look-up shows, by their name in the response. */
function shownRecords(
  { id, versions }: StoredEvidence,
  github: Advisory | null,
  osv: Advisory | null,
): DocumentHeader["records"] {
  const shown = [
    { name: "cvelist", source: "cvelist", recordId: id },
    { name: "forge", source: "osv", recordId: github?.id },
    { name: "osv", source: "osv", recordId: osv?.id },
    { name: "nvd", source: "nvd", recordId: id },
  ];
  const records: DocumentHeader["records"] = {};
  for (const { name, source, recordId } of shown) {
    if (recordId === undefined) continue;
    const version = versions.get(addressKey({ source, kind: "record", id: recordId }));
    if (version) records[wireName(name)] = version.hash;
  }
  return records;
}

export function encodeDocument(
  cve: ReconciledCve,
  evidence: StoredEvidence,
  issues: IssueSummary[],
  issueHash: string | undefined,
): string {
  const { cvelist, nvd, kev, mentions, versions, quarantined } = evidence;
  const github = leadAdvisory(evidence, "forge");
  const osv = leadAdvisory(evidence, "osv");
  const records = shownRecords(evidence, github, osv);
  if (issueHash !== undefined) records.pkgset = issueHash;
  const observedAt = latest([...versions.values()].map(({ timestamp }) => timestamp));
  const header: DocumentHeader = {
    availability: cve.availability,
    observedAt,
    records,
    sources: cve.sources,
    quarantined,
  };
  const details: Details = {
    canonical: canonicalView(cve),
    forge: github ? advisoryView(github) : undefined,
    osv: osv ? advisoryView(osv) : undefined,
    nvd: nvd ? nvdView(nvd) : undefined,
    kev: kev ?? undefined,
    pkgset: issues.length > 0 ? { trackerIssues: issues } : undefined,
    advisories: mentions.map(({ advisory: { id, provider: source, withdrawnAt }, relation }) => ({
      id,
      source,
      relation,
      withdrawn: withdrawnAt,
    })),
  };
  return [header, cvelist && primaryView(cvelist), details].map((line) => JSON.stringify(line)).join("\n");
}

export function parsePrimary(document: CveDocument): Primary | null {
  return JSON.parse(document.primary.toString()) as Primary | null;
}

export function parseDetails(document: CveDocument): Details {
  return JSON.parse(`{${document.details.toString()}}`) as Details;
}

const NEWLINE = 0x0a;

export function splitDocument(bytes: Buffer): CveDocument {
  const endOfHeader = bytes.indexOf(NEWLINE);
  const endOfPrimary = bytes.indexOf(NEWLINE, endOfHeader + 1);
  return {
    header: JSON.parse(bytes.toString("utf8", 0, endOfHeader)) as DocumentHeader,
    primary: bytes.subarray(endOfHeader + 1, endOfPrimary),
    details: bytes.subarray(endOfPrimary + "\n{".length, -"}".length),
  };
}
