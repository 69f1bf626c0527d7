// Finds the packages that some typed words may mean.
import { groupBy, sum } from "../../domain/common/lists.js";
import { shortName } from "../../domain/matching/ecosystems/ecosystems.js";
import { parseQuery } from "../../domain/search/query.js";
import { findDocuments } from "../../warehouse/search/find.js";
import { advisoryAt } from "../packages/advisories.js";
import { lookUpByShortName, lookUpPackage } from "../packages/lookup.js";
import { addressOfAdvisoryKey } from "../packages/stored/read.js";
import { advisorySourcesIn, type ReadContext, wasLoaded } from "../status/coverage.js";
import { KINDS } from "./kinds.js";

export interface MatchingPackage {
  name: string;
  ecosystems: string[];
}

const ADVISORIES_READ = 60;

/** Returns the packages of exactly this name, and then those whose name ends in it, such as `group:name`. */
function packagesNamed(context: ReadContext, name: string) {
  const results = [...lookUpPackage(context, { name }), ...lookUpByShortName(context, { name })];
  return results.filter(({ hits }) => hits.length > 0);
}

/** Returns the packages whose short name holds the word, from the advisories that match it best. */
function packagesContaining({ generation }: ReadContext, word: string) {
  const { keys } = findDocuments(generation, {
    clauses: parseQuery(word),
    accepts: (flags) => (flags & (KINDS.forge | KINDS.osv)) !== 0 && (flags & KINDS.notice) === 0,
    order: "relevance",
    inDescriptions: false,
    byOtherDate: false,
    lastFlag: 0,
    between: null,
    severities: null,
    groupLeadFlag: null,
    keep: ADVISORIES_READ,
  });
  const affected = keys.flatMap(
    (key) => advisoryAt(generation, addressOfAdvisoryKey(key.slice(1)))?.advisory.affected ?? [],
  );
  const containing = affected.filter(({ name }) => shortName(name).includes(word.toLowerCase()));
  const byCount = [...groupBy(containing, ({ name }) => name).values()].sort((a, b) => b.length - a.length);
  return byCount.flat();
}

/** Returns the packages with advisories that a single word may name, likeliest first. */
export function matchingPackages(context: ReadContext, text: string): MatchingPackage[] {
  const { manifest } = context.generation;
  const hasAdvisories = advisorySourcesIn(manifest).some((source) => wasLoaded(manifest, source));
  if (!hasAdvisories || !/^[\w@][\w@./:+-]+$/.test(text) || !/[a-z\d]/i.test(text)) return [];
  const named = [...groupBy(packagesNamed(context, text), ({ name }) => name).values()];
  const size = (results: (typeof named)[number]): number => sum(results.map(({ hits }) => hits.length));
  const all = [...named.sort((a, b) => size(b) - size(a)).flat(), ...packagesContaining(context, text)];
  return [...groupBy(all, ({ name }) => name)].map(([name, some]) => ({
    name,
    ecosystems: [...new Set(some.map(({ ecosystem }) => ecosystem))],
  }));
}
