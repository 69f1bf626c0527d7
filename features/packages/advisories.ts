// An advisory by its id, and the other ids of the same flaw.
import { cvesAmong } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import { cveId, foldId, usualSpelling } from "../../domain/claims/ids.js";
import { sortedSet } from "../../domain/common/lists.js";
import { MAX_ALIAS_GROUP } from "../../domain/matching/findings.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readVersion } from "../../warehouse/ledger/records.js";
import { ADVISORY_SOURCES, isAdvisoryAddress, readAdvisory } from "./stored/read.js";

export interface StoredAdvisory {
  hash: string;
  advisory: Advisory;
}

/** Returns the current version of the advisory at an address, or null. */
export function advisoryAt(generation: Generation, address: string): StoredAdvisory | null {
  const hash = readVersion(generation, address)?.hash;
  return hash === undefined ? null : { hash, advisory: readAdvisory(generation, address, hash) };
}

/** Returns the advisory with exactly this id. If several sources have one, the first source in the registry wins. */
export function advisoryById(generation: Generation, id: string): StoredAdvisory | null {
  for (const source of ADVISORY_SOURCES) {
    const stored = advisoryAt(generation, addressKey({ source, kind: "record", id }));
    if (stored) return stored;
  }
  return null;
}

/** Returns the current versions of the advisories that name an id, or ever did. */
export function advisoriesNaming(generation: Generation, id: string): StoredAdvisory[] {
  const addresses = readLinks(generation, cveId(id) === null ? "alias" : "cve", foldId(id));
  return addresses.filter(isAdvisoryAddress).flatMap((address) => advisoryAt(generation, address) ?? []);
}

/** In any letter case. Withdrawn advisories stay readable. */
export function findAdvisory(generation: Generation, id: string): StoredAdvisory | null {
  const exact = advisoryById(generation, id) ?? advisoryById(generation, usualSpelling(id));
  return exact ?? advisoriesNaming(generation, id).find(({ advisory }) => foldId(advisory.id) === foldId(id)) ?? null;
}

/** The standing advisories that list an id among their aliases. */
export function knownUnder(generation: Generation, id: string): Advisory[] {
  const listsIt = ({ withdrawnAt, aliases }: Advisory): boolean =>
    withdrawnAt === null && aliases.some((alias) => foldId(alias) === foldId(id));
  return advisoriesNaming(generation, id)
    .map(({ advisory }) => advisory)
    .filter(listsIt);
}

/** Follows aliases in both directions. Null when no advisory has or names the id. */
export function aliasGroup(generation: Generation, asked: string) {
  const own = findAdvisory(generation, asked)?.advisory;
  const id = own?.id ?? usualSpelling(asked);
  const notices =
    cveId(id) === null
      ? []
      : advisoriesNaming(generation, id)
          .map(({ advisory }) => advisory)
          .filter(({ withdrawnAt }) => withdrawnAt === null);
  const group = new Set([id]);
  let truncated = false;
  for (const member of group) {
    const record = member === id ? own : findAdvisory(generation, member)?.advisory;
    // A withdrawn duplicate says what it duplicated, and joins nothing else.
    const listed = record && (record === own || record.withdrawnAt === null) ? record.aliases : [];
    for (const alias of [...cvesAmong(listed), ...listed, ...knownUnder(generation, member).map((other) => other.id)]) {
      if (group.size < MAX_ALIAS_GROUP) group.add(alias);
      else truncated ||= !group.has(alias);
    }
  }
  const takesIn = notices.filter(({ upstream, related }) => cvesAmong([...upstream, ...related]).includes(id));
  if (!own && group.size === 1 && takesIn.length === 0) return null;
  const upstream = own?.upstream ?? [];
  const related = own?.related ?? [];
  const same = cvesAmong([...group]);
  return {
    id,
    aliases: sortedSet(group).filter((alias) => alias !== id),
    // A notice is no alias of its CVEs, but they are what one asks it for.
    cves: same.length > 0 ? same : cvesAmong(upstream.length > 0 ? upstream : related),
    upstream,
    related,
    namedBy: sortedSet(takesIn.map((notice) => notice.id)),
    withdrawn: own?.withdrawnAt ?? null,
    truncated,
  };
}
