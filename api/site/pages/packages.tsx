import { advisorySeverity } from "../../../domain/claims/advisory.js";
import { bestScore } from "../../../domain/claims/cvss.js";
import { recordPage } from "../../../domain/claims/ids.js";
import { isCarriedByOsv } from "../../../domain/claims/providers.js";
import { severityOfRating } from "../../../domain/claims/severity.js";
import { shorten } from "../../../domain/common/text.js";
import { matchStatus } from "../../../domain/coverage/doubt.js";
import { splitEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { describeInterval, intervalsOf } from "../../../domain/matching/ranges/intervals.js";
import { lookUpPackage, newestFirst, type PackageResult, verdictOn } from "../../../features/packages/lookup.js";
import { requireAdvisory } from "../../routes/advisories.js";
import { rangeDrawer } from "../charts.js";
import { Markdown } from "../markdown.js";
import { definePage } from "../page.js";
import { Badge, dayOf, Doubts, Facts, IdLinks, Outside, packagePath, References, Table } from "../parts.js";

const MAX_ROWS = 500;

export const advisoryPage = definePage({ path: "/advisory/:id", cacheSeconds: 300 }, ({ params, context }) => {
  const { advisory } = requireAdvisory(context, params.id ?? "");
  const { id, title, withdrawnAt, affected } = advisory;
  const others = [...new Set([...advisory.aliases, ...advisory.upstream, ...advisory.related])];
  const rows = affected.slice(0, MAX_ROWS).map(({ ecosystem, name, ranges, versions }) => {
    const intervals = intervalsOf({ ranges }, splitEcosystem(ecosystem).ecosystem.scheme);
    return [
      ecosystem,
      <a href={packagePath(name, ecosystem)}>{name}</a>,
      intervals.map(describeInterval).join("; ") || shorten(versions.join(", "), 200) || "commits only",
    ];
  });
  return {
    title: id,
    body: (
      <>
        <h1>{id}</h1>
        {title && <p class="lead">{title}</p>}
        {withdrawnAt && <p class="banner">Withdrawn on {dayOf(withdrawnAt)}. It matches no package any more.</p>}
        <Facts
          facts={{
            Severity: (
              <Badge
                word={advisorySeverity(advisory)}
                label={`${advisorySeverity(advisory)} ${bestScore(advisory.scores)?.score ?? ""}`}
              />
            ),
            Published: dayOf(advisory.publishedAt),
            Modified: dayOf(advisory.updatedAt),
            Names: others.length > 0 && <IdLinks ids={others} />,
          }}
        />
        <p class="row">
          <a href={`/explore/${encodeURIComponent(id)}`}>Relations</a>
          <a href={`/v1/vulns/${encodeURIComponent(id)}`}>JSON</a>
          {isCarriedByOsv(advisory.provider) && <Outside url={recordPage(advisory.provider, id)}>Its source</Outside>}
        </p>
        <Table label="Packages" headings={["Ecosystem", "Package", "Affected"]} rows={rows} fold={12} />
        {affected.length > MAX_ROWS && <p class="muted">The record names {affected.length} in all.</p>}
        {advisory.description && <h2>Details</h2>}
        <Markdown>{advisory.description}</Markdown>
        <References references={advisory.references} />
      </>
    ),
  };
});

function Ranges({ result }: { result: PackageResult }) {
  const { selection, hits, ecosystem, doubts, lowestClearFrom } = result;
  const scheme = selection?.ecosystem.scheme;
  const intervals = new Map(
    selection?.candidates.map(({ advisory, entries }) => [
      advisory.id,
      entries.flatMap((entry) => intervalsOf(entry, scheme)),
    ]),
  );
  const draw = rangeDrawer([...intervals.values()].flat(), scheme);
  const rows = hits
    .toSorted(newestFirst)
    .slice(0, MAX_ROWS)
    .map(({ advisory: { id, severity, title, malicious }, range, fixedIn, rating }) => [
      <>
        <a class="id" href={`/advisory/${encodeURIComponent(id)}`}>
          {id}
        </a>
        <div class="muted">{shorten(title ?? "", 90)}</div>
      </>,
      malicious ? (
        <Badge word="critical" label="malicious" />
      ) : (
        <Badge word={rating ? severityOfRating(rating) : severity} label={rating} />
      ),
      <>
        {draw?.(intervals.get(id) ?? [])}
        <div class="muted">{shorten(range, 120)}</div>
      </>,
      fixedIn,
      lowestClearFrom(fixedIn) ?? "none known",
    ]);
  return (
    <>
      <h2>
        {selection?.label ?? ecosystem}: {hits.length} {hits.length === 1 ? "advisory" : "advisories"}
      </h2>
      <Doubts doubts={doubts} />
      <Table
        label={ecosystem}
        headings={["Advisory", "Severity", "Affected, from old to new", "Fixed in", "All clear in"]}
        rows={rows}
        fold={25}
        empty={matchStatus({ value: hits, doubts }) === "no_match" ? "No stored advisory matches." : undefined}
      />
    </>
  );
}

export const packagePage = definePage(
  { path: "/package/*name", cacheSeconds: 300 },
  ({ params: { name = "" }, query: { ecosystem, version }, context }) => {
    const results = lookUpPackage(context, { name, ecosystem, version });
    const { doubts } = verdictOn(context, { name, ecosystem, version }, results);
    return {
      title: name,
      body: (
        <>
          <h1>{name}</h1>
          <form class="row">
            <label>
              Ecosystem
              <input name="ecosystem" value={ecosystem} placeholder="all" />
            </label>
            <label>
              Your version
              <input name="version" value={version} />
            </label>
            <button>Check</button>
            <a href={`/digest?follow=${encodeURIComponent(`${name} ${ecosystem ?? ""}`.trim())}`}>Follow</a>
          </form>
          {results.length === 0 && (
            <p>
              No loaded ecosystem has an advisory under exactly this name.{" "}
              <a href={`/search?q=${encodeURIComponent(name)}`}>Search for it</a>.
            </p>
          )}
          {results.map((result) => (
            <Ranges result={result} />
          ))}
          <Doubts doubts={doubts} />
        </>
      ),
    };
  },
);
