import { cveId } from "../../../domain/claims/ids.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { MAX_QUERY_LENGTH } from "../../../domain/search/query.js";
import { loadedEcosystems } from "../../../features/packages/advisory-index.js";
import { searchRecords } from "../../../features/search/index.js";
import { SEARCHABLE_SOURCES, type SearchRequest } from "../../../features/search/request.js";
import { wireListName } from "../../../features/wire/names.js";
import { queryParser } from "../../http/validation.js";
import { SearchQuery } from "../../routes/search.js";
import { definePage, type PageRequest, seeOther } from "../page.js";
import { Badge, Choice, dayOf, entriesToOptions, IdLink, Outside, Paging } from "../parts.js";

const parseSearch = queryParser({ query: SearchQuery, strictQuery: true });
const PAGE_SIZE = 25;

function ResultLink({ type, id, url }: { type: string; id: string; url: string }) {
  if (type === "pkgset-issue") return <Outside url={url}>Nixpkgs #{id}</Outside>;
  if (type === "cve") return <IdLink id={id} />;
  return (
    <a class="id" href={`/advisory/${encodeURIComponent(id)}`}>
      {id}
    </a>
  );
}

function Results({ context, query }: Pick<PageRequest, "context" | "query">) {
  const request = parseSearch(() => ({ sort: "relevance", limit: String(PAGE_SIZE), ...query })) as SearchRequest;
  const { results, knownCount, partial } = searchRecords(context, request);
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
              <ResultLink type={type} id={id} url={url} /> {severity !== "unknown" && <Badge word={severity} />}{" "}
              {kev && <Badge word="active" label="in KEV" />}{" "}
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

export const searchPage = definePage({ path: "/search", cacheSeconds: 300 }, ({ query, context }) => {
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
            options={entriesToOptions(SEARCHABLE_SOURCES.map(wireListName), "All")}
            chosen={query.sources}
          />
          <Choice
            name="ecosystem"
            label="Ecosystem"
            options={entriesToOptions(
              loadedEcosystems(context.generation).map(({ name }) => name),
              "All",
            )}
            chosen={query.ecosystem}
          />
          <button>Search</button>
        </form>
        {query.q !== undefined && <Results context={context} query={query} />}
      </>
    ),
  };
});
