import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { diffFields } from "../../domain/common/diff.js";
import { readCveRecord } from "../../sources/cvelist/record.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readRecord, readVersion } from "../../warehouse/ledger/records.js";
import { primaryView } from "../wire/cve.js";

function describe(record: unknown) {
  const primary = primaryView(readCveRecord(record));
  const { state, severity, cvssScore, modified } = primary;
  return { primary, summary: { hash: sha256(canonicalJson(record)), state, severity, cvssScore, modified } };
}

function kindOfMismatch(isStored: boolean, isUpstream: boolean) {
  if (!isUpstream) return "not_upstream";
  return isStored ? "changed" : "not_stored";
}

/** Compares the stored CVE List record with one just read upstream. */
export function compareWithUpstream(generation: Generation, id: string, upstreamRecord: unknown) {
  const version = readVersion(generation, addressKey({ source: "cvelist", kind: "record", id }));
  const stored = version && describe(readRecord(generation, version.hash));
  const upstream = upstreamRecord === null ? null : describe(upstreamRecord);
  const matches = stored !== null && stored.summary.hash === upstream?.summary.hash;
  return {
    cveId: id,
    result: matches ? "match" : kindOfMismatch(stored !== null, upstream !== null),
    matches,
    upstream: upstream?.summary ?? null,
    stored: stored && { ...stored.summary, observedAt: version.timestamp },
    changes: stored && upstream ? diffFields(stored.primary, upstream.primary) : [],
    primary: upstream?.primary ?? null,
  };
}
