import { shorten } from "../../../domain/text.js";
import { expectedSources, type View } from "../../../warehouse/answers/coverage.js";
import { newlyActionable, recentKev } from "../../../warehouse/answers/exploitability.js";
import { definePage, unlessUnloaded } from "../page.js";
import { IdLink, percentOf, Table } from "../parts.js";
import { SourceTable } from "./status.js";

const SHOWN = 8;

async function kevTable(view: View) {
  const { items } = await recentKev(view, SHOWN, "all");
  return (
    <Table
      label="New in KEV"
      headings={["CVE", "Added", "Flaw"]}
      rows={items.map(({ cve, dateAdded, name }) => [<IdLink id={cve} />, <time>{dateAdded}</time>, name])}
    />
  );
}

function actionableTable(view: View) {
  const { items, available, since } = newlyActionable(view, "all");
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

export const homePage = definePage({ path: "/", cacheSeconds: 60 }, async ({ view }) => ({
  title: "Vulnerability intelligence",
  body: (
    <>
      <h1>What is this CVE, and am I affected?</h1>
      <form class="row" action="/search" role="search">
        <label class="wide">
          A CVE, package or nickname
          <input type="search" name="q" placeholder="Log4Shell" required minLength={2} />
        </label>
        <button>Search</button>
      </form>
      <div class="columns">
        <section>
          <h2>Entered KEV</h2>
          {await unlessUnloaded(() => kevTable(view))}
        </section>
        <section>
          <h2>Became likely to be exploited</h2>
          {await unlessUnloaded(() => actionableTable(view))}
        </section>
      </div>
      <h2>How fresh each source is</h2>
      <SourceTable view={view} only={expectedSources(view.snapshot.manifest)} />
    </>
  ),
}));
