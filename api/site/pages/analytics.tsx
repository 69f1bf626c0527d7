import { SEVERITIES } from "../../../domain/claims/severity.js";
import { readComputedAnswer } from "../../../features/statistics/computed.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { SeverityBars } from "../charts.js";
import { definePage, unlessUnloaded } from "../page.js";
import { Badge } from "../parts.js";

function byMonth(context: ReadContext) {
  const months = Object.entries(readComputedAnswer(context, "analytics", ["cvelist"]).months)
    .slice(-36)
    .reverse();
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
      {await unlessUnloaded(() => byEcosystem(context))}
    </>
  ),
}));
