import { cveId } from "../../../domain/ids.js";
import { MAX_QUERY_LENGTH } from "../../../domain/search/query.js";
import { counted, shorten } from "../../../domain/text.js";
import { listKey } from "../../../domain/wire-names.js";
import { loadedEcosystems } from "../../../warehouse/answers/catalogue.js";
import { searchRecords } from "../../../warehouse/answers/search/index.js";
import { SEARCHED, type SearchRequest } from "../../../warehouse/answers/search/request.js";
import { SearchQuery } from "../../routes/search.js";
import { queryParser } from "../../validation.js";
import { definePage, seeOther, type PageRequest } from "../page.js";
import { Badge, Choice, dayOf, entriesToOptions, IdLink, Outside, Paging } from "../parts.js";

const parseSearch = queryParser({ query: SearchQuery, strictQuery: true });
const PAGE = 25;

function Results({ view, query }: Pick<PageRequest, "view" | "query">) {
  const request = parseSearch(() => ({ sort: "relevance", limit: String(PAGE), ...query })) as SearchRequest;
  const { results, knownCount, partial } = searchRecords(view, request);
  return (
    <>
      <p class="muted">
        {counted(knownCount, "stored record")}.{partial && " A source is missing or behind, so there may be more."}
      </p>
      {knownCount === 0 && <p>Every word must match. Try fewer words, or only the start of one.</p>}
      <ol class="results">
        {results.map(({ type, id, url, severity, title, summary, published_at, kev, state, ecosystems }) => (
          <li>
            <p>
              {type === "pkgset-issue" ? (
                <Outside url={url}>Nixpkgs #{id}</Outside>
              ) : type === "cve" ? (
                <IdLink id={id} />
              ) : (
                <a class="id" href={`/advisory/${encodeURIComponent(id)}`}>
                  {id}
                </a>
              )}{" "}
              {severity !== "unknown" && <Badge word={severity} />} {kev && <Badge word="active" label="in KEV" />}{" "}
              <span class="muted">
                {[published_at && dayOf(published_at), ecosystems?.join(", "), state].filter(Boolean).join(" · ")}
              </span>
            </p>
            <p>{shorten(title ?? summary ?? "", 240)}</p>
          </li>
        ))}
      </ol>
      <Paging query={query} offset={request.offset} limit={request.limit} total={knownCount} />
    </>
  );
}

export const searchPage = definePage({ path: "/search", cacheSeconds: 300 }, ({ query, view }) => {
  const id = cveId(query.q);
  if (id !== null && Object.keys(query).length === 1) return seeOther(`/cve/${id}`);
  return {
    title: query.q === undefined ? "Search" : `Search: ${shorten(query.q, 60)}`,
    body: (
      <>
        <h1>Search</h1>
        <form class="row" role="search">
          <label class="wide">
            Words, an id or a "phrase"
            <input type="search" name="q" value={query.q} required minLength={2} maxLength={MAX_QUERY_LENGTH} />
          </label>
          <Choice
            name="sort"
            label="Order"
            options={{ relevance: "Relevance", date: "Newest", severity: "Severity" }}
            chosen={query.sort}
          />
          <Choice
            name="sources"
            label="Source"
            options={entriesToOptions(SEARCHED.map(listKey), "All")}
            chosen={query.sources}
          />
          <Choice
            name="ecosystem"
            label="Ecosystem"
            options={entriesToOptions(
              loadedEcosystems(view.snapshot).map(({ name }) => name),
              "All",
            )}
            chosen={query.ecosystem}
          />
          <button>Search</button>
        </form>
        {query.q !== undefined && <Results view={view} query={query} />}
      </>
    ),
  };
});
