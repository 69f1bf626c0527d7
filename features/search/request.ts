// From a search's parameters to a plan. A combination that cannot be honoured is refused, never ignored.
import { BadInput, NotLoaded } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { DAY, instant, SECOND } from "../../domain/common/time.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { type Clause, parseQuery } from "../../domain/search/query.js";
import { facetTerm } from "../../domain/search/words.js";
import type { Finder } from "../../warehouse/search/find.js";
import { currentAdvisoryIndex } from "../packages/advisory-index.js";
import { type ReadContext, requireLoaded } from "../status/coverage.js";
import { wireListName } from "../wire/names.js";
import { KINDS } from "./kinds.js";

export const SEARCHED = ["tracker", "forge", "osv", "cvelist", "nvd"] as const;
export type Searched = (typeof SEARCHED)[number];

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

const LONGEST_NVD_SPAN = 120;
const NAMES_NIXPKGS = /(?<![\w-])(nixpkgs|nixos|pkgset)(?![\w-])/gi;
const DATES = { indexed: "recorded", pkgset: "filed", nvd: "published" } as const;
const CORPORA: Record<keyof typeof DATES, Searched[]> = {
  indexed: ["forge", "osv"],
  pkgset: ["tracker"],
  nvd: ["nvd"],
};

function unsupported(message: string): never {
  throw new BadInput("unsupported", message);
}

function scopeOf({ scope, indexed, q, ...request }: SearchRequest): SearchPlan["scope"] {
  if (scope) return scope;
  if ((request.filedAfter ?? request.filedBefore) !== undefined || (indexed && q.search(NAMES_NIXPKGS) >= 0))
    return "pkgset";
  return indexed || (request.recordedAfter ?? request.recordedBefore) !== undefined ? "indexed" : null;
}

function datesOf(request: SearchRequest, scope: SearchPlan["scope"], now: number): Finder["between"] {
  let between: Finder["between"] = null;
  for (const [owner, prefix] of Object.entries(DATES)) {
    const [after, before] = (["After", "Before"] as const).map((end) => {
      const day = request[`${prefix}${end}`];
      if (day !== undefined && (day.length !== 10 || instant(day) === null))
        throw new BadInput("malformed", `The parameter "${prefix}${end}" must be a date as YYYY-MM-DD.`);
      return day === undefined ? undefined : Date.parse(day);
    });
    if ((after ?? before) === undefined) continue;
    if (owner !== scope) unsupported(`${prefix}After and ${prefix}Before apply only to scope=${owner}.`);
    const last = before ?? (scope === "nvd" ? now - (now % DAY) : Infinity);
    if ((after ?? 0) > last)
      throw new BadInput(
        "malformed",
        `${prefix}After is later than ${before === undefined ? "today" : `${prefix}Before`}.`,
      );
    if (scope === "nvd" && (after === undefined || last - after > LONGEST_NVD_SPAN * DAY))
      unsupported(`A dated NVD search needs publishedAfter, and spans at most ${LONGEST_NVD_SPAN} days.`);
    between = [(after ?? 0) / SECOND, (last + DAY) / SECOND - 1];
  }
  return between;
}

function sourcesNamed(keys: string): Searched[] {
  const named = keys
    .split(",")
    .map(
      (key) =>
        SEARCHED.find((source) => wireListName(source) === key.trim().toLowerCase()) ??
        unsupported(`"${shorten(key, 40)}" is not a source. The sources are ${SEARCHED.map(wireListName).join(", ")}.`),
    );
  return [...new Set(named)];
}

function ecosystemNamed({ generation }: ReadContext, written: string): string {
  const { ecosystem, stream } = splitEcosystem(written);
  const catalogue = currentAdvisoryIndex(generation);
  const aboutData = catalogue.doubtAbout(ecosystem);
  if (aboutData?.kind === "not_loaded") throw new NotLoaded(`This cannot be searched: ${aboutData.reason}.`);
  if (aboutData?.kind === "unsupported") unsupported(`This cannot be searched: ${aboutData.reason}.`);
  if (stream !== null && !catalogue.streamsOf(ecosystem).includes(stream))
    unsupported(`No advisory names the release "${shorten(written, 60)}".`);
  return stream === null ? ecosystem.name : `${ecosystem.name}:${stream}`;
}

export function planSearch(context: ReadContext, request: SearchRequest): SearchPlan {
  const { sort, trackerState } = request;
  if (request.q.trim().length < 2) throw new BadInput("malformed", 'The parameter "q" needs at least 2 characters.');
  const scope = scopeOf(request);
  const filtered = request.ecosystem !== undefined && request.ecosystem.toLowerCase() !== "all";
  if (scope !== null && request.sources !== undefined) unsupported(`sources cannot be combined with scope=${scope}.`);
  if (scope !== null && (sort === "severity" || (sort === "date" && scope !== "nvd")))
    unsupported(`scope=${scope} has its own order. Leave sort out, or use sort=relevance.`);
  if (scope === "nvd" && request.indexed) unsupported("indexed cannot be combined with scope=nvd.");
  if (filtered && (scope === "nvd" || scope === "pkgset"))
    unsupported(`ecosystem cannot be combined with scope=${scope}.`);
  if (trackerState && scope !== "pkgset") unsupported("trackerState applies only to scope=pkgset.");
  const named = request.sources === undefined ? null : sourcesNamed(request.sources);
  if (filtered && named?.some((source) => !CORPORA.indexed.includes(source)))
    unsupported("ecosystem applies only to the sources osv and forge-advisories.");
  const sources = named ?? (scope ? CORPORA[scope] : filtered ? CORPORA.indexed : [...SEARCHED]);
  const between = datesOf(request, scope, context.now);
  const inferred = scope === "pkgset" && !request.scope;
  const query = (inferred ? request.q.replace(NAMES_NIXPKGS, " ") : request.q).trim().replace(/\s+/g, " ");
  // The collection's name alone asks for all of its issues.
  const clauses: Clause[] =
    inferred && query === "" ? [{ words: [], term: facetTerm("state", ""), prefix: true }] : parseQuery(query);
  requireLoaded(context, ...sources);
  const ecosystem = filtered ? ecosystemNamed(context, request.ecosystem ?? "") : null;
  if (ecosystem !== null) clauses.push({ words: [], term: facetTerm("ecosystem", ecosystem), prefix: false });
  if (trackerState) clauses.push({ words: [], term: facetTerm("state", trackerState), prefix: false });
  const wanted = sum(sources.map((source) => KINDS[source])) + (sources.length === SEARCHED.length ? KINDS.cve : 0);
  const finder: Finder = {
    clauses,
    accepts: (flags) => (flags & wanted) !== 0,
    order: sort ?? (scope === "indexed" || filtered ? "upstream" : "date"),
    inDescriptions: scope === "nvd",
    byOtherDate: scope === "nvd",
    lastFlag: KINDS.notice,
    between,
    keep: scope === "pkgset" ? Infinity : request.offset + request.limit,
  };
  return { query, scope, sources, ecosystem, finder };
}
