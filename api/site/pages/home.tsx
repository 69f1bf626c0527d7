import { shorten } from "../../../domain/common/text.js";
import { newlyActionable, recentKev } from "../../../features/exploitation/exploitability.js";
import { expectedSources, type ReadContext } from "../../../features/status/coverage.js";
import { definePage, unlessUnloaded } from "../page.js";
import { IdLink, percentOf, Table } from "../parts.js";
import { SearchBox } from "./search.js";
import { SourceTable } from "./status.js";

const SHOWN = 8;

async function kevTable(context: ReadContext) {
  const { items } = await recentKev(context, SHOWN, "all");
  return (
    <Table
      label="New in KEV"
      headings={["CVE", "Added", "Flaw"]}
      rows={items.map(({ cve, dateAdded, name }) => [<IdLink id={cve} />, <time>{dateAdded}</time>, name])}
    />
  );
}

function actionableTable(context: ReadContext) {
  const { items, available, since } = newlyActionable(context, "all");
  const rows = items
    .slice(0, SHOWN)
    .map(({ cve, epss, title }) => [<IdLink id={cve} />, percentOf(epss), title && shorten(title, 80)]);
  return (
    <Table
      label="Newly actionable"
      headings={["CVE", "EPSS", "Flaw"]}
      rows={rows}
      empty={
        available
          ? `No score has risen above 50% since ${since ?? ""}.`
          : "A rise can be told once two EPSS days are stored."
      }
    />
  );
}

export const homePage = definePage({ path: "/", cacheSeconds: 60 }, async ({ context }) => ({
  title: "Vulnerability intelligence",
  body: (
    <>
      <h1>What is this CVE, and am I affected?</h1>
      <form class="row" action="/search" role="search">
        <SearchBox />
      </form>
      <div class="columns">
        <section>
          <h2>Entered KEV</h2>
          {await unlessUnloaded(() => kevTable(context))}
        </section>
        <section>
          <h2>Became likely to be exploited</h2>
          {await unlessUnloaded(() => actionableTable(context))}
        </section>
      </div>
      <h2>How fresh each source is</h2>
      <SourceTable context={context} only={expectedSources(context.generation.manifest)} />
    </>
  ),
}));
