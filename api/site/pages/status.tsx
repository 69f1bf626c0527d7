import { counted } from "../../../domain/text.js";
import { EXPLOIT_TERMS } from "../../../sources/exploits/record.js";
import { SOURCE_NAMES, SOURCES } from "../../../sources/registry.js";
import type { View } from "../../../warehouse/answers/coverage.js";
import { describeSources } from "../../../warehouse/answers/sources.js";
import { definePage } from "../page.js";
import { Badge, dayOf, Outside, Table } from "../parts.js";

export function SourceTable({ view, only = SOURCE_NAMES }: { view: View; only?: string[] }) {
  const sources = describeSources(view.snapshot.manifest, view.now).filter(({ name }) => only.includes(name));
  const rows = sources.map(({ title, state, records, dataAsOf, checkedAt, reason, quarantined }) => [
    title,
    <Badge word={state} />,
    records,
    <time>{dayOf(dataAsOf)}</time>,
    <time>{dayOf(checkedAt)}</time>,
    [reason, quarantined > 0 && `${counted(quarantined, "record")} in quarantine`].filter(Boolean).join("; "),
  ]);
  return <Table label="Sources" headings={["Source", "State", "Records", "Newest", "Checked", "Note"]} rows={rows} />;
}

export const statusPage = definePage({ path: "/status" }, ({ view, services }) => {
  const terms = SOURCES.flatMap(({ name, about }) =>
    name === "exploits" ? Object.values(EXPLOIT_TERMS) : name === "operator" ? [] : [about],
  );
  return {
    title: "Sources",
    body: (
      <>
        <h1>Sources</h1>
        <SourceTable view={view} />
        {services.settings.limits === "private" && view.snapshot.generation > 0 && (
          <p>
            <a href="/warehouse.duckdb">Download the warehouse</a> as one DuckDB file.
          </p>
        )}
        <h2 id="credits">Credits and licences</h2>
        <Table
          label="Credits"
          headings={["Source", "Credit", "Licence"]}
          rows={terms.map(({ title, homepage, credit, licence }) => [
            <Outside url={homepage}>{title}</Outside>,
            credit,
            licence,
          ])}
        />
      </>
    ),
  };
});
