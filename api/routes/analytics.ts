import { Type } from "@sinclair/typebox";
import { badRequest, NotBuilt } from "../../domain/common/errors.js";
import { instant, iso } from "../../domain/common/time.js";
import { readComputedAnswer } from "../../features/statistics/computed.js";
import { describeCoverage } from "../../features/status/coverage.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { Count, Coverage, envelope, mapOf, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { computedRoute, computedMetadata } from "./computed.js";
import { NOT_LOADED } from "./cve-lookup.js";
import { BySeverity } from "./statistics.js";

const computed = { method: "GET", errors: NOT_LOADED, cacheSeconds: 1800 } as const;
const MaybeNumber = nullable(Type.Number());

/** Returns the month of a date as YYYY-MM, or the current month without a date. A malformed date gives undefined. */
function requestedMonth(date: string | undefined, now: number): string | undefined {
  if (date === undefined) return iso(now).slice(0, 7);
  const isMonthOnly = date.length === 7;
  return instant(isMonthOnly ? `${date}-01` : date)?.slice(0, 7);
}

const monthly = defineRoute({
  ...computed,
  path: "/analytics",
  operationId: "getAnalytics",
  summary: "The CVEs that were published in one month",
  query: Type.Object({
    period: oneOf(["monthly"], { default: "monthly" }),
    date: Type.Optional(
      Type.String({ description: "An ISO 8601 date in the month; by default, today", examples: ["2021-12-10"] }),
    ),
  }),
  errors: { 404: "No aggregate is stored for that month", ...NOT_LOADED },
  response: envelope({
    data: Type.Object({
      timestamp: Time,
      period: Text,
      totals: Type.Object({
        count: Count,
        bySeverity: BySeverity,
        bySource: mapOf(nullable(Count)),
        byEcosystem: mapOf(nullable(Count)),
        byCvssRange: mapOf(Count),
      }),
      trends: Type.Object({ newThisMonth: Count, updatedThisMonth: Count }),
      coverage: Coverage,
    }),
    cached: Type.Literal(true),
  }),
  handle({ query: { date }, context }) {
    const month = requestedMonth(date, context.now);
    if (month === undefined) throw badRequest('The parameter "date" must be an ISO 8601 date');
    const { months, computedAt } = readComputedAnswer(context, "analytics", ["cvelist"]);
    const coverage = describeCoverage(context, ["cvelist", "nvd", "osv", "tracker"]);
    if (!months[month])
      throw new ApiError(404, `No aggregate is stored for ${month}`, {
        code: "NOT_FOUND",
        available: false,
        newestMonth: Object.keys(months).at(-1),
        coverage,
      });
    return {
      members: {
        data: {
          timestamp: computedAt,
          period: `analytics_monthly_${month.replace("-", "_")}`,
          ...months[month],
          coverage,
        },
        cached: true,
      },
    };
  },
});

const benchmarks = defineRoute({
  ...computed,
  path: "/analytics/time-to-fix",
  operationId: "getTimeToFix",
  summary: "How the tracked CVEs stand in Nixpkgs and in other distributions",
  query: Type.Object({ full: Type.Boolean({ default: false, description: "Adds each CVE's standing" }) }),
  response: envelope({
    data: Type.Object({
      aggregates: mapOf(
        Type.Object({
          label: Text,
          family: oneOf(["pkgset", "deb", "rpm", "rolling", "musl"]),
          totalTracked: Count,
          fixed: Count,
          fixedCount: Count,
          unfixed: Count,
          unknown: Count,
          fixRate: MaybeNumber,
          fixRateWithheld: Type.Optional(Text),
          distinctPackages: Count,
          largestShare: nullable(Type.Object({ package: Text, cves: Count, share: Type.Number() })),
          comparableWith: Texts,
          medianDays: MaybeNumber,
          p90Days: MaybeNumber,
          medianWithheld: Text,
        }),
      ),
      totalTracked: Count,
      lastAttempted: Time,
      releaseDrift: Type.Array(Type.Object({ family: Text, tracked: Text, availableUpTo: Text, behind: Count })),
      releaseDriftCheckedAt: nullable(Time),
      snapshots: Type.Optional(
        Type.Array(
          Type.Object({ cveId: Text, package: Text, distributions: mapOf(oneOf(["fixed", "unfixed", "unknown"])) }),
        ),
      ),
      ...computedMetadata,
    }),
  }),
  handle({ query, context }) {
    const answer = readComputedAnswer(context, "time-to-fix", ["tracker", "pkgset", "cvelist"]);
    const snapshots = query.full ? answer.snapshots : undefined;
    return {
      members: {
        data: {
          ...answer,
          snapshots,
          lastAttempted: answer.computedAt,
          coverage: describeCoverage(context, ["tracker", "pkgset", "repology"]),
        },
      },
    };
  },
});

const latency = defineRoute({
  ...computed,
  path: "/freshness",
  operationId: "getFreshness",
  summary: "How long after publication records were stored this month",
  errors: { 503: "No measurement exists yet" },
  response: envelope({
    data: Type.Object({
      computedAt: Time,
      sampleMonth: Text,
      sampleSize: Count,
      windowMinutes: Count,
      unmeasurable: Count,
      seenBeforePublished: Count,
      sources: mapOf(
        Type.Object({
          count: Count,
          p50Minutes: MaybeNumber,
          p90Minutes: MaybeNumber,
          p99Minutes: MaybeNumber,
          maxMinutes: MaybeNumber,
          withinThirtyMinutes: Count,
          withinThirtyMinutesPct: MaybeNumber,
          upstreamP50Minutes: MaybeNumber,
          ourP50Minutes: MaybeNumber,
          decomposed: Count,
        }),
      ),
      note: Text,
    }),
  }),
  handle({ context }) {
    const data = readComputedAnswer(context, "freshness");
    if (data.sampleSize === 0)
      throw new NotBuilt(
        "No record has been published and stored since the first load this month, so there is no latency to measure.",
      );
    return { members: { data } };
  },
});

const NotStarted = Type.Object({ status: Type.Literal("not_started") });

const nvdStatus = computedRoute({
  name: "nvd-status",
  path: "/nvd/status",
  operationId: "getNvdStatus",
  summary: "How far NVD's yearly feeds and its updates have been read",
  sources: ["nvd", "cvelist", "osv", "kev"],
  fields: {
    backfill: Type.Union([
      NotStarted,
      Type.Object({
        currentChunk: Type.Object({ start: Text, end: Text }),
        targetEndDate: Text,
        chunkProgress: Text,
        chunksCompleted: Count,
        complete: Type.Boolean(),
        totalProcessed: Count,
        lastRun: nullable(Time),
      }),
    ]),
    sync: Type.Union([
      NotStarted,
      Type.Object({ lastSync: Time, lastResult: Type.Object({ processed: Count, stored: Count, updated: Count }) }),
    ]),
  },
});

export const ANALYTICS_ROUTES = [monthly, benchmarks, latency, nvdStatus];
