// An advisory by its id, and the other ids of the same flaw.
import { cvesAmong } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import { cveId, foldId, usualSpelling } from "../../domain/claims/ids.js";
import { isPresent, sortedSet } from "../../domain/common/lists.js";
import { MAX_ALIAS_GROUP } from "../../domain/matching/findings.js";
import { isAdvisoryAddress, readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey, parseAddress, readVersion } from "../../warehouse/ledger/records.js";
import { readAdvisory } from "../cves/stored/evidence.js";

export interface StoredAdvisory {
  hash: string;
  advisory: Advisory;
}

export function advisoryById(generation: Generation, id: string): StoredAdvisory | null {
  const hash = readVersion(generation, addressKey({ source: "osv", kind: "record", id }))?.hash;
  return hash === undefined ? null : { hash, advisory: readAdvisory(generation, hash) };
}

/** The advisories that have named an id, as they stand now. */
function naming(generation: Generation, id: string): StoredAdvisory[] {
  const addresses = readLinks(generation, cveId(id) === null ? "alias" : "cve", foldId(id));
  return addresses
    .filter(isAdvisoryAddress)
    .map((address) => advisoryById(generation, parseAddress(address).id))
    .filter(isPresent);
}

/** In any letter case. Withdrawn advisories stay readable. */
export function findAdvisory(generation: Generation, id: string): StoredAdvisory | null {
  const exact = advisoryById(generation, id) ?? advisoryById(generation, usualSpelling(id));
  return exact ?? naming(generation, id).find(({ advisory }) => foldId(advisory.id) === foldId(id)) ?? null;
}

/** The standing advisories that list an id among their aliases. */
export function knownUnder(generation: Generation, id: string): Advisory[] {
  const listsIt = ({ withdrawnAt, aliases }: Advisory): boolean =>
    withdrawnAt === null && aliases.some((alias) => foldId(alias) === foldId(id));
  return naming(generation, id)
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
      : naming(generation, id)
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
