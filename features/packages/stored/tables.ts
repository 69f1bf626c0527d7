import { advisorySeverity, cvesNamedBy } from "../../../domain/claims/advisory.js";
import type { Advisory } from "../../../domain/claims/claims.js";
import { bestScore } from "../../../domain/claims/cvss.js";
import { cveId, foldId, usualSpelling } from "../../../domain/claims/ids.js";
import { compareText, isPresent, sortedSet } from "../../../domain/common/lists.js";
import { advisoryChange } from "../../../domain/ingest/changes.js";
import { binaryOrigins } from "../../../domain/matching/ecosystems/binaries.js";
import {
  packageKey,
  shortName,
  splitEcosystem,
  splitPackageKey,
} from "../../../domain/matching/ecosystems/ecosystems.js";
import { byPackage, type PackageAdvisory } from "../../../domain/matching/package-advisory.js";
import { packagesNamedIn } from "../../../sources/osv/record.js";
import { versionLink } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { addressKey } from "../../../warehouse/ledger/records.js";
import { PACKAGES } from "../../../warehouse/packs.js";
import type { RecordChange, ShardBuilder } from "../../../warehouse/publish/shard-builder.js";
import { linkUnreadable, quarantinedText } from "../../../warehouse/publish/signals.js";
import { ADVISORIES, ADVISORY_PACKAGES } from "../../../warehouse/tables/derived.js";
import { readAdvisory } from "../../cves/stored/evidence.js";
import { advisorySearchDocument, searchKey } from "../../search/documents.js";

/** What one advisory now says about a package: null when it no longer names it. */
type PackageUpdate = [id: string, about: PackageAdvisory | null];

const ecosystemOf = (key: string): string => splitPackageKey(key).ecosystem;

export function deriveAdvisory(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  const { id, current, replaced, replayed } = change;
  const address = addressKey(change);
  const [before = null, after = null] = [replaced, current].map((hash) =>
    hash === null ? null : readAdvisory(generation, hash),
  );
  const packages = after ? byPackage(after) : new Map<string, PackageAdvisory>();

  for (const version of [before, after, ...(replayed ?? []).map((hash) => readAdvisory(generation, hash))].filter(
    isPresent,
  )) {
    for (const cve of cvesNamedBy(version)) into.touch("cve", cve, address);
    const others = [
      ...version.aliases.filter((alias) => cveId(alias) === null),
      ...(usualSpelling(id) === id ? [] : [id]),
    ];
    for (const alias of others) into.touch("alias", foldId(alias), address);
    for (const [key, { name, published, entries }] of version === after ? packages : byPackage(version)) {
      into.touch("package", key, address, [id, packages.get(key) ?? null] satisfies PackageUpdate);
      linkNames(key, name, into);
      if (published !== null) into.touch("months", ecosystemOf(key), published.slice(0, 7));
      for (const { stream } of entries) if (stream !== null) into.touch("streams", ecosystemOf(key), stream);
    }
    linkBinaries(version, into);
  }
  if (current !== null && after?.hasUnnamedEntry && after.withdrawnAt === null)
    into.touch("unreadable", `osv/${change.part}`, versionLink(address, current));
  if (after && !replayed) into.changes.push(advisoryChange(before, after));
  into.output.table(ADVISORIES).replace(id, after ? [advisoryRow(after)] : [], replaced !== null);
  const named =
    after?.withdrawnAt === null ? [...packages].map(([key, about]) => packageRow(ecosystemOf(key), about)) : [];
  into.output.table(ADVISORY_PACKAGES).replace(id, named, replaced !== null);
  if (after?.withdrawnAt === null) into.output.search().add(searchKey("advisory", id), advisorySearchDocument(after));
  else if (before) into.output.search().remove(searchKey("advisory", id));
}

/** Lets a package be found by the end of its name, and by its name in lower case. */
function linkNames(key: string, name: string, into: ShardBuilder): void {
  if (/[:/]/.test(name)) into.touch("short", shortName(name), key);
  const filedName = splitPackageKey(key).name;
  if (filedName !== filedName.toLowerCase()) into.touch("capitals", key.toLowerCase(), filedName);
}

/** Lets a distribution's binary packages lead to their source package. */
function linkBinaries({ affected }: Advisory, into: ShardBuilder): void {
  for (const entry of affected.filter(({ binaries }) => binaries)) {
    const { ecosystem, stream } = splitEcosystem(entry.ecosystem);
    for (const [binary, origin] of binaryOrigins(entry, stream))
      into.touch("binary", packageKey(ecosystem, binary), JSON.stringify(origin));
  }
}

/**
 * Links an unreadable advisory to every package that its raw text names, so that scans of those report a doubt. If it
 * names none, it is linked to its ecosystem as a whole.
 */
export function linkUnreadableAdvisory(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  linkUnreadable(change, generation, into);
  const address = addressKey(change);
  for (const hash of [change.current, ...(change.replayed ?? [])].filter(isPresent)) {
    const packages = packagesNamedIn(quarantinedText(generation, hash), change.part);
    for (const { ecosystem, name } of packages) {
      const key = packageKey(splitEcosystem(ecosystem).ecosystem, name);
      into.touch("package", key, address);
      linkNames(key, name, into);
    }
    if (packages.length === 0) into.touch("unreadable", `osv/${change.part}`, versionLink(address, hash));
  }
}

/** Only the advisories that changed are read, however many the package has. */
export function derivePackage(key: string, updates: unknown[], generation: Generation, into: ShardBuilder): void {
  const held = (generation.pack(PACKAGES).json(key) ?? []) as PackageAdvisory[];
  const byId = new Map([...held.map((about): PackageUpdate => [about.id, about]), ...(updates as PackageUpdate[])]);
  const advisories = [...byId.values()].filter(isPresent).sort((a, b) => compareText(a.id, b.id));
  if (advisories.length > 0) into.output.pack(PACKAGES).put(key, JSON.stringify(advisories));
  else into.output.pack(PACKAGES).delete(key);
}

function advisoryRow(advisory: Advisory): Record<keyof typeof ADVISORIES.columns, unknown> {
  return {
    id: advisory.id,
    source: advisory.provider,
    summary: advisory.title,
    severity: advisorySeverity(advisory),
    cvss_score: bestScore(advisory.scores)?.score ?? null,
    published_at: advisory.publishedAt,
    modified_at: advisory.updatedAt,
    withdrawn_at: advisory.withdrawnAt,
    aliases: advisory.aliases,
    upstream: advisory.upstream,
    related: advisory.related,
    ecosystems: sortedSet(advisory.affected.map(({ ecosystem }) => ecosystem)),
  };
}

/** Events are paired as they are written. Matching sorts them first. */
function packageRow(
  ecosystem: string,
  { id, name, malicious, entries }: PackageAdvisory,
): Record<keyof typeof ADVISORY_PACKAGES.columns, unknown> {
  const rows: Record<string, string | null>[] = [];
  for (const { stream, ranges } of entries) {
    for (const { type, events } of ranges) {
      for (const [at, [kind, version]] of events.entries()) {
        if (kind === "introduced" || at === 0) rows.push({ release: stream, range_type: type });
        Object.assign(rows.at(-1) ?? {}, { [kind]: version });
      }
    }
  }
  return {
    advisory_id: id,
    ecosystem,
    package: name,
    has_fix: rows.some(({ fixed }) => fixed),
    malicious,
    ranges: rows,
  };
}
