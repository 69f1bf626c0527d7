import { SEVERITIES } from "../../../domain/severity.js";
import { computedAnswer } from "../../../warehouse/answers/computed.js";
import type { View } from "../../../warehouse/answers/coverage.js";
import { SeverityBars } from "../charts.js";
import { definePage, unlessUnloaded } from "../page.js";
import { Badge } from "../parts.js";

function byMonth(view: View) {
  const months = Object.entries(computedAnswer(view, "analytics", ["cvelist"]).months)
    .slice(-36)
    .reverse();
  return (
    <SeverityBars
      label="Month"
      rows={months.map(
        ([
          month,
          {
            totals: { bySeverity },
          },
        ]) => [month, bySeverity],
      )}
    />
  );
}

function byEcosystem(view: View) {
  return (
    <SeverityBars
      label="Ecosystem"
      rows={(computedAnswer(view, "ecosystems", ["osv"]).ecosystems ?? []).map(({ ecosystem, severityCounts }) => [
        ecosystem,
        severityCounts,
      ])}
    />
  );
}

function byYear(view: View) {
  return (
    <SeverityBars
      label="Year"
      rows={(computedAnswer(view, "severity-breakdown", ["cvelist"]).byYear ?? [])
        .toReversed()
        .map(({ year, severityCounts }) => [String(year), severityCounts])}
    />
  );
}

export const analyticsPage = definePage({ path: "/analytics", cacheSeconds: 300 }, async ({ view }) => ({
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
      <div class="columns">
        <section>
          <h2>CVEs by month of publication</h2>
          {await unlessUnloaded(() => byMonth(view))}
        </section>
        <section>
          <h2>CVEs by year</h2>
          {await unlessUnloaded(() => byYear(view))}
        </section>
      </div>
      <h2>Advisories by ecosystem</h2>
      {await unlessUnloaded(() => byEcosystem(view))}
    </>
  ),
}));
