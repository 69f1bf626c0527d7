// Draws charts as SVG. Their geometry is in attributes, because the content security policy forbids inline styles.
import type { VNode } from "preact";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { sum } from "../../domain/common/lists.js";
import type { Interval } from "../../domain/matching/ranges/intervals.js";
import type { Scheme } from "../../domain/matching/versions/scheme.js";
import type { EpssScore } from "../../features/exploitation/epss.js";
import type { SeverityCounts } from "../../features/statistics/statistics.js";
import { percentOf, Table } from "./parts.js";

const asPercent = (share: number): string => `${(100 * share).toFixed(2)}%`;

export function EpssPlot({ points }: { points: readonly EpssScore[] }) {
  const times = points.map(({ date }) => Date.parse(date));
  const start = times[0] ?? 0;
  const end = times.at(-1) ?? 0;
  const positions = points.map(({ epss }, at) => ({
    x: asPercent(0.16 + 0.8 * (end === start ? 0.5 : ((times[at] ?? 0) - start) / (end - start))),
    y: 110 - 100 * epss,
  }));
  return (
    <svg
      class="plot"
      height="136"
      role="img"
      aria-label={`EPSS went from ${percentOf(points[0]?.epss)} to ${percentOf(points.at(-1)?.epss)}`}
    >
      {[0, 50, 100].map((level) => (
        <>
          <line class="grid" x1="14%" x2="100%" y1={110 - level} y2={110 - level} />
          <text x="0" y={114 - level}>
            {level}%
          </text>
        </>
      ))}
      {positions.map(({ x, y }, at) => (
        <>
          {at > 0 && <line class="series" x1={positions[at - 1]?.x} y1={positions[at - 1]?.y} x2={x} y2={y} />}
          <circle cx={x} cy={y} r="3">
            <title>
              {points[at]?.date}: {percentOf(points[at]?.epss)}
            </title>
          </circle>
        </>
      ))}
      <text x="14%" y="132">
        {points[0]?.date}
      </text>
      {points.length > 1 && (
        <text x="100%" y="132" text-anchor="end">
          {points.at(-1)?.date}
        </text>
      )}
    </svg>
  );
}

/** Draws a bar for each day, stacked by severity with the most severe at the bottom. */
export function TrendPlot({ days }: { days: readonly ({ date: string } & SeverityCounts)[] }) {
  const totals = days.map((day) => sum(SEVERITIES.map((severity) => day[severity])));
  const highest = Math.max(1, ...totals);
  const width = 1 / Math.max(days.length, 14);
  return (
    <svg
      class="plot"
      height="136"
      role="img"
      aria-label={`Open findings went from ${totals[0] ?? 0} to ${totals.at(-1) ?? 0}`}
    >
      <line class="grid" x1="0" x2="100%" y1="16" y2="16" />
      <text x="0" y="12">
        {highest}
      </text>
      {days.flatMap((day, at) =>
        SEVERITIES.map((severity, level) => (
          <rect
            class={severity}
            x={asPercent(at * width)}
            width={asPercent(0.8 * width)}
            y={116 - (100 * sum(SEVERITIES.slice(0, level + 1).map((worse) => day[worse]))) / highest}
            height={(100 * day[severity]) / highest}
          >
            <title>
              {day.date}: {day[severity]} {severity}
            </title>
          </rect>
        )),
      )}
      <text x="0" y="132">
        {days.length > 1 ? `${days[0]?.date ?? ""} to ` : ""}
        {days.at(-1)?.date}
      </text>
    </svg>
  );
}

export function SeverityBars({ label, rows }: { label: string; rows: [name: string, counts: SeverityCounts][] }) {
  const longest = Math.max(1, ...rows.map(([, counts]) => sum(Object.values(counts))));
  const bar = (counts: SeverityCounts) => (
    <svg
      class="bar"
      height="14"
      role="img"
      aria-label={SEVERITIES.map((severity) => `${counts[severity]} ${severity}`).join(", ")}
    >
      {SEVERITIES.map((severity, at) => (
        <rect
          class={severity}
          height="14"
          x={asPercent(sum(SEVERITIES.slice(0, at).map((worse) => counts[worse])) / longest)}
          width={asPercent(counts[severity] / longest)}
        >
          <title>
            {counts[severity]} {severity}
          </title>
        </rect>
      ))}
    </svg>
  );
  return (
    <div class="bars">
      <Table
        label={label}
        headings={[label, "Total", "By severity"]}
        rows={rows.map(([name, counts]) => [name, sum(Object.values(counts)), bar(counts)])}
        fold={15}
      />
    </div>
  );
}

/**
 * Returns a function that draws intervals as a bar, or null if there is no scheme to order the versions by. All bars
 * share one axis, on which the versions that `all` names are evenly spaced.
 */
export function rangeDrawer(
  all: readonly Interval[],
  scheme: Scheme | undefined,
): ((intervals: readonly Interval[]) => VNode) | null {
  if (!scheme) return null;
  const versions = [
    ...new Set(
      all.flatMap(({ introduced, fixed, lastAffected, below }) =>
        [introduced, fixed, lastAffected, below].flatMap((bound) => bound?.text ?? []),
      ),
    ),
  ];
  const ordered = versions
    .map((version) => ({ version, key: scheme.parse(version) }))
    .filter(({ key }) => key !== null)
    .sort((a, b) => scheme.compare(a.key, b.key));
  const steps = new Map(ordered.map(({ version }, at) => [version, (at + 1) / (ordered.length + 1)]));
  return (intervals) => (
    <svg class="bar ranges" height="14" aria-hidden="true">
      <line class="grid" x1="0" x2="100%" y1="7" y2="7" />
      {intervals.map(({ introduced, fixed, lastAffected, below }) => {
        const upperBound = fixed ?? lastAffected ?? below;
        const from = steps.get(introduced?.text ?? "") ?? 0;
        const to = steps.get(upperBound?.text ?? "") ?? 1;
        return (
          <rect
            class="high"
            y="2"
            height="10"
            rx="2"
            x={asPercent(from)}
            width={asPercent(Math.max(0.01, to - from))}
          />
        );
      })}
    </svg>
  );
}
