import { counted } from "../../../domain/common/text.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { describeSources } from "../../../features/status/sources.js";
import { EXPLOIT_TERMS } from "../../../sources/exploits/record.js";
import { SOURCE_NAMES, SOURCES } from "../../../sources/registry.js";
import { definePage } from "../page.js";
import { Badge, dayOf, Outside, Table } from "../parts.js";

export function SourceTable({ context, only = SOURCE_NAMES }: { context: ReadContext; only?: string[] }) {
  const sources = describeSources(context.generation.manifest, context.now).filter(({ name }) => only.includes(name));
  const rows = sources.map(({ title, state, records, dataAsOf, checkedAt, reason, quarantined }) => [
    title,
    <Badge word={state} />,
    records,
    <time>{dayOf(dataAsOf)}</time>,
    checkedAt && <time>{`${checkedAt.slice(0, 16).replace("T", " ")} UTC`}</time>,
    [reason, quarantined > 0 && `${counted(quarantined, "record")} in quarantine`].filter(Boolean).join("; ") || null,
  ]);
  return <Table label="Sources" headings={["Source", "State", "Records", "Newest", "Checked", "Note"]} rows={rows} />;
}

export const statusPage = definePage({ path: "/status" }, async ({ context, services }) => {
  const progress = await services.jobs.progress();
  const terms = SOURCES.filter(({ settings }) => !settings).flatMap(({ name, about }) =>
    name === "exploits" ? Object.values(EXPLOIT_TERMS) : [about],
  );
  return {
    title: "Sources",
    body: (
      <>
        <h1>Sources</h1>
        <SourceTable context={context} />
        {progress.length > 0 && (
          <>
            <h2>At work now</h2>
            <ul>
              {progress.map((line) => (
                <li>{line}</li>
              ))}
            </ul>
          </>
        )}
        {services.settings.limits === "private" && context.generation.number > 0 && (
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
