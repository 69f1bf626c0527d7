import { Type } from "@sinclair/typebox";
import { recentCves } from "../../features/cves/recent.js";
import { defineRoute } from "../http/route.js";
import { Count, Coverage, envelope, MaybeText, nullable, oneOf, Score, Severity, Text, Time } from "../wire/common.js";
import { Affected, Author, CvssVersion, ProblemTypes, References } from "../wire/cve.js";
import { NOT_LOADED } from "./cve-lookup.js";

export const mitreRecent = defineRoute({
  method: "GET",
  path: "/mitre/recent",
  operationId: "listRecentCves",
  summary: "The CVE List records that were published or updated last",
  query: Type.Object({ limit: Type.Integer({ minimum: 1, maximum: 100, default: 50 }) }),
  errors: NOT_LOADED,
  cacheSeconds: 300,
  response: envelope({
    source: Text,
    fetchTime: Time,
    summary: Type.Object({ total: Count, new: Count, updated: Count }),
    cves: Type.Array(
      Type.Object({
        id: Text,
        state: Text,
        datePublished: nullable(Time),
        dateUpdated: nullable(Time),
        dateReserved: nullable(Time),
        assignerOrgId: MaybeText,
        title: MaybeText,
        description: MaybeText,
        severity: Severity,
        cvssScore: nullable(Score),
        cvssVersion: nullable(CvssVersion),
        cvssVector: MaybeText,
        cvssSource: nullable(Author),
        affected: Affected,
        references: References,
        problemTypes: ProblemTypes,
        source: Text,
        change: oneOf(["new", "updated"]),
      }),
    ),
    coverage: Coverage,
  }),
  handle: async ({ query, context }) => ({ members: await recentCves(context, query.limit) }),
});
