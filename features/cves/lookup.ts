// Looks up one CVE in the store.
import { cvePage } from "../../domain/claims/ids.js";
import { osvProviderOfId } from "../../domain/claims/providers.js";
import { type Availability, isUnpublished } from "../../domain/cve/reconcile.js";
import { isQuarantined } from "../../warehouse/ledger/records.js";
import { type EpssScore, newestEpssDay, readEpss } from "../exploitation/epss.js";
import { unreadableAdvisories } from "../packages/stored/read.js";
import { unreadableKevEntries } from "../packages/unreadable.js";
import { describeCoverage, perMinute, type ReadContext, requireLoaded, sourceCondition } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { describeAvailability, placeholderQuality } from "./status.js";
import { type CveDocument, type DeflatedJson, parseDetails, parsePrimary } from "./stored/document.js";
import { gatherEvidence } from "./stored/evidence.js";
import { readDocument, readFacts } from "./stored/read.js";
import { dataOpening, lookupStartOf } from "./stored/lookup-start.js";

/** The sources that a look-up draws on. */
export const CVE_SOURCES = ["cvelist", "nvd", "forge", "osv", "kev", "epss"];

export interface StoredCve {
  id: string;
  availability: Availability;
  /** Null for a CVE that only EPSS, an exploit index or the tracker knows. */
  document: CveDocument | null;
  epss: EpssScore | null;
}

/** Returns a CVE, or null if no stored source knows the id. Throws instead of null if the CVE List is not loaded. */
export function findCve(context: ReadContext, id: string): StoredCve | null {
  const document = readDocument(context.generation, id);
  const epss = readEpss(context.generation, id);
  if (document ?? epss ?? readFacts(context.generation, id))
    return { id, availability: document?.header.availability ?? "partial", document, epss };
  // The first call gives the better message for a store that is still empty.
  requireLoaded(context, ...CVE_SOURCES);
  requireLoaded(context, "cvelist");
  return null;
}

/** Returns the sources whose newest record about this CVE is in quarantine, or may be. */
export function unreadableSources(
  { generation }: ReadContext,
  { id, document, epss }: Omit<StoredCve, "availability">,
): string[] {
  const unreadable = [
    ...(document?.header.quarantined ?? []),
    ...unreadableAdvisories(generation, "cve", id).map((other) =>
      other.source === "osv" ? osvProviderOfId(other.id) : other.source,
    ),
  ];
  if (!epss && isQuarantined(generation, "epss", `${newestEpssDay(generation)} ${id}`)) unreadable.push("epss");
  if (!document?.header.sources.includes("kev") && unreadableKevEntries(generation)(id)) unreadable.push("kev");
  return unreadable;
}

/** Returns the sources that may know more about a CVE, because they are missing, behind or could not be read. */
export function coverageGaps(context: ReadContext, cve: Omit<StoredCve, "availability">): string[] {
  const unreadable = unreadableSources(context, cve);
  const hasData = (source: string): boolean =>
    source === "epss" ? cve.epss !== null : cve.document?.header.sources.includes(source) === true;
  const unhealthy = unhealthySources(context);
  return [...new Set([...CVE_SOURCES, ...unreadable])]
    .filter((source) => unreadable.includes(source) || (unhealthy.includes(source) && !hasData(source)))
    .map(wireName);
}

const unhealthySources = perMinute((context) =>
  CVE_SOURCES.filter((source) => sourceCondition(context, source).state !== "ok"),
);

const coverageJson = perMinute((context) =>
  Buffer.from(JSON.stringify(describeCoverage(context, [...CVE_SOURCES, "tracker"]))),
);

export type JsonPiece = string | Uint8Array | DeflatedJson;

export const isDeflated = (piece: JsonPiece): piece is DeflatedJson => typeof piece !== "string" && "deflated" in piece;

export const contentOf = (piece: JsonPiece): string | Uint8Array => (isDeflated(piece) ? piece.json : piece);

/** Opens the `data` of a CVE that has no document. It may still have issues, which a document would hold. */
function startWithoutDocument({ generation }: ReadContext, id: string): string {
  const trackerIssues = readFacts(generation, id)?.issues ?? [];
  const nixpkgs = trackerIssues.length > 0 ? `,"pkgset":${JSON.stringify({ trackerIssues })}` : "";
  return `${dataOpening(id)}null${nixpkgs},"sources":{}`;
}

function lookupStart(context: ReadContext, { id, document }: StoredCve): JsonPiece[] {
  if (!document) return [startWithoutDocument(context, id)];
  return document.lookupStart ? [document.lookupStart] : lookupStartOf(context.generation, id, document);
}

/** Returns the members of a look-up's response, as pieces of JSON. Stored bytes are spliced in without being parsed. */
export function lookupMembers(context: ReadContext, cve: StoredCve): JsonPiece[] {
  const { id, availability, document, epss } = cve;
  const { records = {}, observedAt = null } = document?.header ?? {};
  const pieces = lookupStart(context, cve);
  if (epss) pieces.push(`,"epss":${JSON.stringify(epss)}`);

  const hashes = JSON.stringify(records);
  const primaryHash = records.cve_list_v5 ? `"${records.cve_list_v5}"` : "null";
  const fetchedAt = observedAt ?? context.generation.manifest.observedAt ?? context.generation.manifest.createdAt;
  const indexed = document ? `,"indexed":{"hash":${primaryHash},"sources":${hashes},"observedAt":"${fetchedAt}"}` : "";
  pieces.push(
    `},"availability":"${availability}"${statusMembers(availability, "nvd" in records)},` +
      `"integrity":{"sources":${hashes},"primaryHash":${primaryHash},"fetchedAt":"${fetchedAt}"${indexed}},` +
      `"sourceUrl":"${cvePage(id)}","gaps":${JSON.stringify(coverageGaps(context, cve))},"coverage":`,
    coverageJson(context),
  );
  return pieces;
}

/** Returns the JSON members, after a comma, that flag an id as anything other than an ordinary published CVE. */
function statusMembers(availability: Availability, nvdPresent: boolean): string {
  const status = describeAvailability(availability, nvdPresent);
  if (!status) return "";
  const flags = isUnpublished(availability)
    ? { status: { ...status, type: "UNPUBLISHED" }, quality: placeholderQuality }
    : { status };
  return `,${JSON.stringify(flags).slice(1, -1)}`;
}

/** Returns one CVE of a batch. Its severity is the reconciled one, which exists even without a CVE List record. */
export function batchResult(context: ReadContext, id: string) {
  const cve = findCve(context, id);
  const gaps = coverageGaps(context, cve ?? { id, document: null, epss: null });
  if (!cve || (cve.document?.header.sources.length === 0 && !cve.epss)) {
    return { found: false, error: "CVE not found", availability: cve?.availability, gaps };
  }
  const primary = cve.document && parsePrimary(cve.document);
  const { canonical, kev } = cve.document ? parseDetails(cve.document) : {};
  const data = {
    id,
    title: canonical?.title ?? null,
    description: canonical?.description ?? null,
    severity: canonical?.severity ?? "unknown",
    cvssScore: canonical?.cvssScore ?? null,
    cvss: canonical?.scores[0] ?? null,
    published: canonical?.publishedAt ?? null,
    modified: canonical?.updatedAt ?? null,
    references: primary?.references ?? readOtherReferences(context, id),
    affected: primary?.affected ?? [],
    epss: cve.epss ?? undefined,
    kev,
  };
  return { found: true, availability: cve.availability, data, sourceUrl: cvePage(id), gaps };
}

/** Reads the references of a CVE that has no CVE List record, from NVD or else from its closest advisory. */
function readOtherReferences({ generation }: ReadContext, id: string): object[] {
  const { nvd, mentions } = gatherEvidence(generation, id);
  return (nvd ?? mentions[0]?.advisory)?.references ?? [];
}
