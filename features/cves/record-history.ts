// Describes how one record about a CVE has changed: in its upstream's archive, and since the store first observed it.
import { recordPage } from "../../domain/claims/ids.js";
import { osvProviderOfId } from "../../domain/claims/providers.js";
import { diffPaths, type FieldChange } from "../../domain/common/diff.js";
import { compareText, groupBy } from "../../domain/common/lists.js";
import { sourceNamed } from "../../sources/registry.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { parseAddress } from "../../warehouse/ledger/address.js";
import { readRecord, readTimeline, type RecordVersion } from "../../warehouse/ledger/records.js";
import { type ArchivedRevision, describeRevision, readArchivedRecord } from "../history/revisions.js";
import { advisoryAddress, isAdvisoryAddress, readAdvisory } from "../packages/stored/read.js";
import { wireName } from "../wire/names.js";
import type { StoredEvidence } from "./stored/evidence.js";

const MAX_VERSIONS = 25;
const MAX_CHANGES = 100;

function kindOfChange(before: unknown, after: unknown) {
  if (!after) return "removed";
  return before ? "updated" : "created";
}

/** Returns a record's newest versions, oldest first, each with the paths in the raw record that it changed. */
function withChanges<Version extends { hash: string | null }>(versions: Version[], read: (hash: string) => unknown) {
  const shown = versions.slice(-MAX_VERSIONS);
  // One more version is read if there is one, so that the oldest one shown can be compared with it.
  const contents = versions.slice(-MAX_VERSIONS - 1).map(({ hash }) => hash && read(hash));
  const offset = contents.length - shown.length;
  return shown.map((version, index) => {
    const before = contents[offset + index - 1];
    const after = contents[offset + index];
    const changes: FieldChange[] = before && after ? diffPaths(before, after) : [];
    const change = kindOfChange(before, after);
    return {
      version,
      hash: version.hash,
      change,
      changes: changes.slice(0, MAX_CHANGES),
      totalChanges: changes.length,
    };
  });
}

function observedVersions(generation: Generation, timeline: RecordVersion[]) {
  return withChanges(timeline, (hash) => readRecord(generation, hash)).map(({ version, ...content }) => {
    const { timestamp: observedAt, generation: number, backfilled } = version;
    return { observedAt, generation: number, backfilled, ...content, basis: "observed" };
  });
}

/** Each archive's revisions are compared among themselves, since two archives may hold different copies of a record. */
function archivedVersions(generation: Generation, revisions: ArchivedRevision[]) {
  const byArchive = [...groupBy(revisions, ({ archive }) => archive).values()];
  const versions = byArchive.flatMap((own) => withChanges(own, (hash) => readArchivedRecord(generation, hash)));
  return versions
    .map(({ version, ...content }) => {
      const { committedAt: observedAt, archive, commit, url } = describeRevision(version);
      return {
        observedAt,
        generation: 0,
        backfilled: true,
        ...content,
        basis: "upstream_history",
        archive,
        commit,
        url,
      };
    })
    .sort((a, b) => compareText(a.observedAt, b.observedAt));
}

function providerOf(generation: Generation, key: string, hash: string | null, isArchived: boolean): string {
  const { source, id } = parseAddress(key);
  if (!isAdvisoryAddress(key)) return source;
  if (hash) return readAdvisory(generation, key, hash).provider;
  return isArchived ? osvProviderOfId(id) : source;
}

/** Describes one record and its versions. Its relation to the CVE is `former` if it no longer names it. */
export function readRecordHistory(
  generation: Generation,
  key: string,
  evidence: StoredEvidence,
  archived: ArchivedRevision[],
) {
  const { source, id } = parseAddress(key);
  const timeline = readTimeline(generation, key);
  const hash = timeline.at(-1)?.hash ?? null;
  const provider = providerOf(generation, key, hash, archived.length > 0);
  const versions = [...archivedVersions(generation, archived), ...observedVersions(generation, timeline)];
  const { licence, credit } = sourceNamed(source).about;
  const relation = isAdvisoryAddress(key)
    ? (evidence.mentions.find(({ advisory }) => advisoryAddress(advisory) === key)?.relation ?? "former")
    : "self";
  return {
    source: wireName(provider),
    recordId: id,
    relation,
    url: recordPage(provider, id),
    hash,
    firstObservedAt: timeline[0]?.timestamp ?? archived[0]?.time,
    lastChangedAt: versions.at(-1)?.observedAt,
    licence,
    credit,
    versions,
    totalVersions: archived.length + timeline.length,
  };
}
