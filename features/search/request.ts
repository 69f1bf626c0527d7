// Turns the parameters of a search into a plan. A combination that cannot be honoured is refused, never ignored.
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { BadInput, NotLoaded } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { DAY, instant, SECOND } from "../../domain/common/time.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { readPasted } from "../../domain/search/pasted.js";
import { type Clause, parseQuery } from "../../domain/search/query.js";
import { facetTerm } from "../../domain/search/words.js";
import type { Finder } from "../../warehouse/search/find.js";
import { currentAdvisoryIndex } from "../packages/advisory-index.js";
import { type ReadContext, requireLoaded } from "../status/coverage.js";
import { wireListName } from "../wire/names.js";
import { KINDS } from "./kinds.js";

export const SEARCHABLE_SOURCES = ["tracker", "forge", "osv", "cvelist", "nvd"] as const;
export type Searched = (typeof SEARCHABLE_SOURCES)[number];

export interface SearchRequest {
  q: string;
  sources?: string;
  sort?: "date" | "severity" | "relevance";
  ecosystem?: string;
  indexed?: boolean;
  scope?: "indexed" | "pkgset" | "nvd";
  trackerState?: "open" | "closed";
  recordedAfter?: string;
  recordedBefore?: string;
  filedAfter?: string;
  filedBefore?: string;
  publishedAfter?: string;
  publishedBefore?: string;
  after?: string;
  before?: string;
  severity?: string;
  kev?: boolean;
  group?: "cve";
  limit: number;
  offset: number;
}

export interface SearchPlan {
  query: string;
  scope: SearchRequest["scope"] | null;
  sources: Searched[];
  ecosystem: string | null;
  finder: Finder;
}

type Scope = NonNullable<SearchRequest["scope"]>;

const MAX_NVD_DAYS = 120;
const NAMES_NIXPKGS = /(?<![\w-])(nixpkgs|nixos|pkgset)(?![\w-])/gi;
/** Each scope has its own pair of date parameters, such as `filedAfter` and `filedBefore`. */
const DATE_PREFIXES = { indexed: "recorded", pkgset: "filed", nvd: "published" } as const;
/** The parameters that only a search without a scope takes. */
const UNSCOPED_FILTERS = ["after", "before", "severity", "kev", "group"] as const;
const SOURCES_BY_SCOPE: Record<Scope, Searched[]> = {
  indexed: ["forge", "osv"],
  pkgset: ["tracker"],
  nvd: ["nvd"],
};

function unsupported(message: string): never {
  throw new BadInput("unsupported", message);
}

/** Returns the scope that a request states, or else the one that its other parameters imply. */
function chooseScope(request: SearchRequest): Scope | null {
  const { scope, indexed, q, filedAfter, filedBefore, recordedAfter, recordedBefore } = request;
  if (scope) return scope;
  if ((filedAfter ?? filedBefore) !== undefined) return "pkgset";
  if (indexed && q.search(NAMES_NIXPKGS) >= 0) return "pkgset";
  return indexed || (recordedAfter ?? recordedBefore) !== undefined ? "indexed" : null;
}

function parseDay(parameter: string, day: string | undefined): number | undefined {
  if (day === undefined) return undefined;
  if (day.length !== 10 || instant(day) === null)
    throw new BadInput("malformed", `The parameter "${parameter}" must be a date as YYYY-MM-DD.`);
  return Date.parse(day);
}

const secondsOfDays = (first: number, last: number): [number, number] => [first / SECOND, (last + DAY) / SECOND - 1];

/** Returns the first and last second from `after` to `before`, or null if neither is given. */
function parseDateRange({ after, before }: SearchRequest): Finder["between"] {
  if (after === undefined && before === undefined) return null;
  const firstDay = parseDay("after", after) ?? 0;
  const lastDay = parseDay("before", before) ?? Infinity;
  if (firstDay > lastDay) throw new BadInput("malformed", "The first day is later than the last.");
  return secondsOfDays(firstDay, lastDay);
}

/** Does the same for the date parameters that belong to a scope. */
function parseScopedDateRange(request: SearchRequest, scope: Scope | null, now: number): Finder["between"] {
  const today = now - (now % DAY);
  let between: Finder["between"] = null;
  for (const [scopeOfPrefix, prefix] of Object.entries(DATE_PREFIXES)) {
    const after = parseDay(`${prefix}After`, request[`${prefix}After`]);
    const before = parseDay(`${prefix}Before`, request[`${prefix}Before`]);
    if (after === undefined && before === undefined) continue;
    if (scopeOfPrefix !== scope)
      unsupported(`${prefix}After and ${prefix}Before apply only to scope=${scopeOfPrefix}.`);
    const firstDay = after ?? 0;
    const lastDay = before ?? (scope === "nvd" ? today : Infinity);
    if (firstDay > lastDay) {
      const end = before === undefined ? "today" : `${prefix}Before`;
      throw new BadInput("malformed", `${prefix}After is later than ${end}.`);
    }
    if (scope === "nvd" && (after === undefined || lastDay - after > MAX_NVD_DAYS * DAY))
      unsupported(`A dated NVD search needs publishedAfter, and spans at most ${MAX_NVD_DAYS} days.`);
    between = secondsOfDays(firstDay, lastDay);
  }
  return between;
}

function parseSource(written: string): Searched {
  const source = SEARCHABLE_SOURCES.find((name) => wireListName(name) === written.trim().toLowerCase());
  if (source) return source;
  unsupported(
    `"${shorten(written, 40)}" is not a source. The sources are ${SEARCHABLE_SOURCES.map(wireListName).join(", ")}.`,
  );
}

function parseSeverity(written: string): Severity {
  const severity = SEVERITIES.find((word) => word === written.trim().toLowerCase());
  if (severity) return severity;
  unsupported(`"${shorten(written, 40)}" is not a severity. The severities are ${SEVERITIES.join(", ")}.`);
}

/** KEV lists CVEs, so a search by it lists CVEs too. */
const isGrouped = ({ group, kev }: SearchRequest): boolean => group !== undefined || kev !== undefined;

function hasEcosystemFilter({ ecosystem }: SearchRequest): boolean {
  return ecosystem !== undefined && ecosystem.toLowerCase() !== "all";
}

/** Returns the sources that a request names, or else those that its scope or its ecosystem implies. */
function chooseSources(request: SearchRequest, scope: Scope | null): Searched[] {
  if (request.sources === undefined) {
    if (scope) return SOURCES_BY_SCOPE[scope];
    return hasEcosystemFilter(request) && !isGrouped(request) ? SOURCES_BY_SCOPE.indexed : [...SEARCHABLE_SOURCES];
  }
  const sources = [...new Set(request.sources.split(",").map(parseSource))];
  const hasOtherSource = sources.some((source) => !SOURCES_BY_SCOPE.indexed.includes(source));
  if (hasEcosystemFilter(request) && hasOtherSource && !isGrouped(request))
    unsupported("ecosystem applies only to the sources osv and forge-advisories, unless group=cve is given.");
  return sources;
}

/** Throws for a parameter that does not go with the scope. */
function checkCombination(request: SearchRequest, scope: Scope | null): void {
  const { sources, sort, indexed, trackerState } = request;
  const unscoped = UNSCOPED_FILTERS.find((name) => request[name] !== undefined);
  if (scope !== null && unscoped) unsupported(`${unscoped} cannot be combined with scope=${scope}.`);
  if (scope !== null && sources !== undefined) unsupported(`sources cannot be combined with scope=${scope}.`);
  if (scope !== null && (sort === "severity" || (sort === "date" && scope !== "nvd")))
    unsupported(`scope=${scope} has its own order. Leave sort out, or use sort=relevance.`);
  if (scope === "nvd" && indexed) unsupported("indexed cannot be combined with scope=nvd.");
  if (hasEcosystemFilter(request) && (scope === "nvd" || scope === "pkgset"))
    unsupported(`ecosystem cannot be combined with scope=${scope}.`);
  if (trackerState && scope !== "pkgset") unsupported("trackerState applies only to scope=pkgset.");
}

/** Parses the text of a search. Where the Nixpkgs scope was only implied, the words for Nixpkgs are left out. */
function parseText(request: SearchRequest, scope: Scope | null): { query: string; clauses: Clause[] } {
  const impliesNixpkgs = scope === "pkgset" && !request.scope;
  const text = impliesNixpkgs ? request.q.replace(NAMES_NIXPKGS, " ") : request.q;
  const query = text.trim().replace(/\s+/g, " ");
  if (impliesNixpkgs && query === "") {
    // The word "nixpkgs" alone asks for all the issues, and every issue has a state.
    return { query, clauses: [{ words: [], term: facetTerm("state", ""), prefix: true }] };
  }
  // A link to a record, or a CVE's id with spaces in it, is searched for as that id.
  const pasted = readPasted(query);
  const isId = pasted.kind === "cve" || (pasted.kind === "advisory" && query.includes("/"));
  return { query, clauses: parseQuery(isId && /[a-z]/i.test(query) ? pasted.id : query) };
}

/** Returns an ecosystem as the search index spells it. Throws if the store has no advisories for it. */
function resolveEcosystem({ generation }: ReadContext, written: string): string {
  const { ecosystem, stream } = splitEcosystem(written);
  const index = currentAdvisoryIndex(generation);
  const doubt = index.doubtAbout(ecosystem);
  if (doubt?.kind === "not_loaded") throw new NotLoaded(`This cannot be searched: ${doubt.reason}.`);
  if (doubt?.kind === "unsupported") unsupported(`This cannot be searched: ${doubt.reason}.`);
  if (stream !== null && !index.streamsOf(ecosystem).includes(stream))
    unsupported(`No advisory names the release "${shorten(written, 60)}".`);
  return stream === null ? ecosystem.name : `${ecosystem.name}:${stream}`;
}

export function planSearch(context: ReadContext, request: SearchRequest): SearchPlan {
  const { sort, trackerState, kev } = request;
  if (request.q.trim().length < 2) throw new BadInput("malformed", 'The parameter "q" needs at least 2 characters.');
  const scope = chooseScope(request);
  checkCombination(request, scope);
  const sources = chooseSources(request, scope);
  const between = parseScopedDateRange(request, scope, context.now) ?? parseDateRange(request);
  const severities = request.severity?.split(",").map(parseSeverity) ?? null;
  const { query, clauses } = parseText(request, scope);
  const byEcosystem = hasEcosystemFilter(request);
  requireLoaded(context, ...sources);
  if (kev !== undefined) requireLoaded(context, "kev");
  const ecosystem = byEcosystem ? resolveEcosystem(context, request.ecosystem ?? "") : null;
  const ofEcosystem =
    ecosystem === null ? undefined : { words: [], term: facetTerm("ecosystem", ecosystem), prefix: false };
  if (ofEcosystem && !isGrouped(request)) clauses.push(ofEcosystem);
  if (trackerState) clauses.push({ words: [], term: facetTerm("state", trackerState), prefix: false });
  // A search of all sources also finds the CVEs that have no record of their own.
  const wantedFlags =
    sum(sources.map((source) => KINDS[source])) + (sources.length === SEARCHABLE_SOURCES.length ? KINDS.cve : 0);
  const finder: Finder = {
    clauses,
    accepts: (flags) => (flags & wantedFlags) !== 0 && (kev === undefined || kev === Boolean(flags & KINDS.inKev)),
    order: sort ?? (scope === "indexed" || byEcosystem ? "upstream" : "date"),
    inDescriptions: scope === "nvd",
    byOtherDate: scope === "nvd",
    lastFlag: KINDS.notice,
    between,
    severities,
    groupLeadFlag: isGrouped(request) ? KINDS.cve : null,
    groupClause: isGrouped(request) ? ofEcosystem : undefined,
    keep: scope === "pkgset" ? Infinity : request.offset + request.limit,
  };
  return { query, scope, sources, ecosystem, finder };
}
