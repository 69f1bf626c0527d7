import { SEVERITIES } from "../../../domain/claims/severity.js";
import { counted } from "../../../domain/common/text.js";
import { countedCves } from "../../../features/statistics/analytics.js";
import { readComputedAnswer } from "../../../features/statistics/computed.js";
import { IS_VALID_CVE } from "../../../features/statistics/sql.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { SeverityBars } from "../charts.js";
import { definePage, unlessUnloaded } from "../page.js";
import { Badge } from "../parts.js";

function byMonth(context: ReadContext) {
  const months = Object.entries(readComputedAnswer(context, "analytics", ["cvelist"]).months).reverse();
  return <SeverityBars label="Month" rows={months.map(([month, { totals }]) => [month, totals.bySeverity])} />;
}

function byEcosystem(context: ReadContext) {
  return (
    <SeverityBars
      label="Ecosystem"
      rows={(readComputedAnswer(context, "ecosystems", ["osv"]).ecosystems ?? []).map(
        ({ ecosystem, severityCounts }) => [ecosystem, severityCounts],
      )}
    />
  );
}

function byYear(context: ReadContext) {
  return (
    <SeverityBars
      label="Year"
      rows={(readComputedAnswer(context, "severity-breakdown", ["cvelist"]).byYear ?? [])
        .toReversed()
        .map(({ year, severityCounts }) => [String(year), severityCounts])}
    />
  );
}

/** Says which CVEs the charts count, and how many they leave out, so that SQL gives the same figures. */
async function whatIsCounted(context: ReadContext) {
  const { dated, undated, noFlaw } = await countedCves(context);
  return (
    <p class="muted">
      The charts count {counted(dated, "CVE")}. They leave out {noFlaw.toLocaleString("en-US")} that are rejected,
      withdrawn or only reserved, and {undated.toLocaleString("en-US")} without a date of publication. In SQL that is{" "}
      <code>FROM cves WHERE {IS_VALID_CVE} AND published_at IS NOT NULL</code>. They are computed after an ingest, and
      may lag behind it.
    </p>
  );
}

export const analyticsPage = definePage({ path: "/analytics", cacheSeconds: 300 }, async ({ context }) => ({
  title: "Analytics",
  body: (
    <>
      <h1>Analytics</h1>
      <p>
        These count what this store holds.{" "}
        {SEVERITIES.map((severity) => (
          <>
            <Badge word={severity} />{" "}
          </>
        ))}
      </p>
      {await unlessUnloaded(() => whatIsCounted(context))}
      <div class="columns">
        <section>
          <h2>CVEs by month of publication</h2>
          {await unlessUnloaded(() => byMonth(context))}
        </section>
        <section>
          <h2>CVEs by year</h2>
          {await unlessUnloaded(() => byYear(context))}
        </section>
      </div>
      <h2>Advisories by ecosystem</h2>
      <p class="muted">
        An advisory counts in each ecosystem that it names. Withdrawn ones are left out, and so is an ecosystem whose
        own feed is not loaded, although other feeds' records may name it.
      </p>
      {await unlessUnloaded(() => byEcosystem(context))}
    </>
  ),
}));
