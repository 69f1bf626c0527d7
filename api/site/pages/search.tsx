// The search box takes whatever people paste. What names one thing leads to its page, and the rest is searched for.
import { SEVERITIES } from "../../../domain/claims/severity.js";
import { BadInput, NotLoaded } from "../../../domain/common/errors.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { type Pasted, readPasted } from "../../../domain/search/pasted.js";
import { MAX_QUERY_LENGTH } from "../../../domain/search/query.js";
import { findAdvisory, knownUnder } from "../../../features/packages/advisories.js";
import { loadedEcosystems } from "../../../features/packages/advisory-index.js";
import { searchRecords, type SearchResult } from "../../../features/search/index.js";
import { matchingPackages } from "../../../features/search/packages.js";
import type { SearchRequest } from "../../../features/search/request.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { queryParser } from "../../http/validation.js";
import { SearchQuery } from "../../routes/search.js";
import { definePage, type PageRequest, seeOther } from "../page.js";
import {
  advisoryPath,
  Badge,
  Choice,
  dayOf,
  entriesToOptions,
  IdLink,
  Outside,
  packagePath,
  PackageLinks,
  Paging,
} from "../parts.js";

const parseSearch = queryParser({ query: SearchQuery });
const PAGE_SIZE = 25;
const FILTERS = ["after", "before", "severity", "kev", "ecosystem", "sources"];
const SOURCE_OPTIONS = {
  "": "All",
  "cve-list-v5": "CVE List",
  nvd: "NVD",
  "forge-advisories": "GitHub",
  osv: "OSV and vendors",
  "pkgset-tracker": "Nixpkgs issues",
};
const SEVERITY_OPTIONS = {
  "": "Any",
  critical: "Critical",
  "critical,high": "High or worse",
  "critical,high,medium": "Medium or worse",
  ...Object.fromEntries(SEVERITIES.slice(1).map((word) => [word, word === "unknown" ? "Unrated" : `Only ${word}`])),
};

type Query = PageRequest["query"];

/** Returns the parameters that the form has. The API's own names for dates are taken as its two dates. */
function formValues(query: Query): Query {
  const after = query.after ?? query.publishedAfter ?? query.recordedAfter ?? query.filedAfter;
  const before = query.before ?? query.publishedBefore ?? query.recordedBefore ?? query.filedBefore;
  const values: Query = { ...query, after, before, offset: /^\d{1,5}$/.exec(query.offset ?? "")?.[0] };
  const names = ["q", "sort", "offset", ...FILTERS].filter((name) => values[name] !== undefined);
  return Object.fromEntries(names.map((name) => [name, values[name]]));
}

/** Returns the page of the one thing that was pasted, or null if there is none. */
function destinationOf({ generation }: ReadContext, pasted: Pasted, ecosystem: string | undefined): string | null {
  switch (pasted.kind) {
    case "cve":
      return `/cve/${pasted.id}`;
    case "cwe":
      return `/explore/${pasted.id}`;
    case "advisory": {
      const stored = findAdvisory(generation, pasted.id)?.advisory;
      return stored || knownUnder(generation, pasted.id).length > 0 ? advisoryPath(stored?.id ?? pasted.id) : null;
    }
    case "purl":
    case "cpe":
      return packagePath(pasted.text);
    case "package":
      return packagePath(pasted.name, ecosystem, pasted.version);
    case "words": {
      // Some databases' ids have no usual form.
      const stored = /^\S+-\S+$/.test(pasted.text) ? findAdvisory(generation, pasted.text) : null;
      return stored && advisoryPath(stored.advisory.id);
    }
    default:
      return null;
  }
}

function ResultLink({ type, id, url }: SearchResult) {
  if (type === "pkgset-issue") return <Outside url={url}>Nixpkgs #{id}</Outside>;
  if (type === "cve") return <IdLink id={id} />;
  return (
    <a class="id" href={advisoryPath(id)}>
      {id}
    </a>
  );
}

function Result(result: SearchResult) {
  const { severity, title, summary, published_at: published, kev, malicious, state, ecosystems } = result;
  // That a CVE is known only from other sources than the CVE List matters on its page, and not in a list.
  const shownState = state === "partial" ? null : state?.replace("awaiting_ingest", "just announced");
  return (
    <li>
      <p>
        <ResultLink {...result} /> {malicious && <Badge word="critical" label="malware" />}{" "}
        {severity !== "unknown" && <Badge word={severity} />} {kev && <Badge word="active" label="in KEV" />}{" "}
        <span class="muted">
          {[published && dayOf(published), ecosystems?.join(", "), shownState].filter(Boolean).join(" · ")}
        </span>
      </p>
      <p>{shorten(title ?? summary ?? "", 240)}</p>
    </li>
  );
}

function Results({ context, query }: { context: ReadContext; query: Query }) {
  // Someone who asks for Nixpkgs issues wants to see the issues, and not their CVEs.
  const wantsIssues = query.sources === "pkgset-tracker" && query.ecosystem === undefined;
  const defaults = { sort: "relevance", limit: String(PAGE_SIZE), ...(!wantsIssues && { group: "cve" }) };
  const request = parseSearch(() => ({ ...defaults, ...query })) as SearchRequest;
  const { results, knownCount, partial } = searchRecords(context, request);
  const isFiltered = FILTERS.some((name) => name in query);
  const packages = request.offset > 0 ? [] : matchingPackages(context, request.q.trim());
  const ofEcosystem = packages.filter(({ ecosystems }) => !query.ecosystem || ecosystems.includes(query.ecosystem));
  return (
    <>
      {ofEcosystem.length > 0 && (
        <>
          <h2>Packages</h2>
          <PackageLinks packages={ofEcosystem} />
        </>
      )}
      <h2>{knownCount === 0 ? "No record has these words" : counted(knownCount, "result")}</h2>
      {partial && <p class="muted">A source is missing or behind, so there may be more.</p>}
      {knownCount === 0 && (
        <p>
          That does not mean that nothing is affected. Every word must match, so try fewer
          {isFiltered && (
            <>
              , or <a href={`/search?q=${encodeURIComponent(request.q)}`}>search without the filters</a>
            </>
          )}
          . To check a package, give it with its version, as in lodash@4.17.15.
        </p>
      )}
      <ol class="results">{results.map(Result)}</ol>
      <Paging query={query} offset={request.offset} limit={request.limit} total={knownCount} />
    </>
  );
}

/** Returns the results, or a sentence on why there can be none. */
function outcome(context: ReadContext, query: Query, pasted: Pasted) {
  const length = query.q?.trim().length ?? 0;
  if (pasted.kind === "link")
    return <p class="banner">This link holds no CVE or advisory id. Paste the id, or search for some words.</p>;
  if (length < 2) return <p class="banner">Type at least two characters.</p>;
  if (length > MAX_QUERY_LENGTH) return <p class="banner">Type at most {MAX_QUERY_LENGTH} characters.</p>;
  try {
    return (
      <>
        {pasted.kind === "advisory" && (
          <p class="banner">No stored advisory has the id {pasted.id}. Its source may not be loaded here.</p>
        )}
        {Results({ context, query: pasted.kind === "advisory" ? { ...query, q: pasted.id } : query })}
      </>
    );
  } catch (error) {
    if (!(error instanceof BadInput || error instanceof NotLoaded)) throw error;
    return <p class="banner">{error.message}</p>;
  }
}

export function SearchBox({ value }: { value?: string }) {
  return (
    <>
      <label class="wide">
        A CVE, a link, a package and its version, a purl, a CPE, or some words
        <input type="search" name="q" value={value} placeholder="Log4Shell, or lodash@4.17.15" required />
      </label>
      <button>Search</button>
    </>
  );
}

function SearchForm({ context, query }: { context: ReadContext; query: Query }) {
  const ecosystems = loadedEcosystems(context.generation).map(({ name }) => name);
  const choice = (name: string, label: string, options: Record<string, string>) => (
    <Choice name={name} label={label} options={options} chosen={query[name]} />
  );
  // With autocomplete on, a browser puts the later choices back into the form after Back.
  return (
    <form role="search" autocomplete="off">
      <div class="row fields">
        <SearchBox value={query.q} />
      </div>
      <div class="row fields">
        <label>
          Published from
          <input type="date" name="after" value={query.after} />
        </label>
        <label>
          Published until
          <input type="date" name="before" value={query.before} />
        </label>
        {choice("severity", "Severity", SEVERITY_OPTIONS)}
        {choice("kev", "Exploited", { "": "Any", true: "In KEV" })}
        {choice("ecosystem", "Ecosystem", entriesToOptions(ecosystems, "All"))}
        {choice("sources", "Source", SOURCE_OPTIONS)}
        {choice("sort", "Order", { relevance: "Relevance", date: "Newest", severity: "Severity" })}
      </div>
    </form>
  );
}

export const searchPage = definePage({ path: "/search", cacheSeconds: 300 }, (request) => {
  const { context } = request;
  const query = formValues(request.query);
  const pasted = readPasted(query.q ?? "");
  const destination = destinationOf(context, pasted, query.ecosystem);
  if (destination !== null) return seeOther(destination);
  return {
    title: query.q === undefined ? "Search" : `Search: ${shorten(query.q, 60)}`,
    body: (
      <>
        <h1>Search</h1>
        <SearchForm context={context} query={query} />
        {query.q !== undefined && outcome(context, query, pasted)}
      </>
    ),
  };
});
