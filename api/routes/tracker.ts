import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { ISSUE_STATES } from "../../domain/nixpkgs/issues.js";
import { trackerEntries } from "../../features/nixpkgs/issues.js";
import { issueList, issueView, trackerCounts } from "../../features/nixpkgs/tracker.js";
import { describeCoverage, requireLoaded } from "../../features/status/coverage.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { requireCveId } from "../http/validation.js";
import { Count, Coverage, envelope, MaybeText, oneOf, Text } from "../wire/common.js";
import { Issue, paging } from "../wire/nixpkgs.js";
import { NOT_LOADED } from "./cve-lookup.js";
import { BySeverity } from "./statistics.js";

const stored = { method: "GET", errors: NOT_LOADED, cacheSeconds: 3600 } as const;
const page = { issues: Type.Array(Issue), count: Count, total: Count, unknownState: Count, coverage: Coverage };

const issues = defineRoute({
  ...stored,
  path: "/issues",
  operationId: "listIssues",
  summary: "Nixpkgs security issues, newest first",
  limit: "issues",
  query: Type.Object({
    state: oneOf(["all", ...ISSUE_STATES], { default: "all" }),
    cve: Type.Optional(Text),
    package: Type.Optional(Text),
    ...paging(50, 100),
  }),
  response: envelope({ data: Type.Object(page) }),
  handle: ({ query, context }) => ({
    members: {
      data: issueList(context, { ...query, cve: query.cve === undefined ? undefined : requireCveId(query.cve) }),
    },
  }),
});

const issue = defineRoute({
  ...stored,
  path: "/issues/:id",
  operationId: "getIssue",
  summary: "One Nixpkgs security issue, with its text",
  limit: "issues",
  params: Type.Object({ id: Type.String({ description: "Its number", examples: ["300055"] }) }),
  errors: { 404: "No stored issue has this number", ...NOT_LOADED },
  response: envelope({ data: Type.Object({ ...Issue.properties, body: MaybeText, coverage: Coverage }) }),
  handle({ params, context }) {
    if (!/^#?\d{1,9}$/.test(params.id)) throw badRequest("An issue's id is its number");
    requireLoaded(context, "tracker");
    const { generation } = context;
    const found = trackerEntries(generation).get(Number(params.id.replace("#", "")));
    const coverage = describeCoverage(context, ["tracker"]);
    if (!found || found.isPull)
      throw new ApiError(404, "No stored security issue has this number", { code: "NOT_FOUND", coverage });
    const record = object(readCurrentRecord(generation, "tracker", String(found.number)));
    return { members: { data: { ...issueView(generation, found), body: text(record.body), coverage } } };
  },
});

const counts = defineRoute({
  ...stored,
  path: "/distro/stats",
  operationId: "getTrackerStats",
  summary: "Counts of Nixpkgs security issues",
  response: envelope({
    data: Type.Object({
      total: Count,
      open: Count,
      closed: Count,
      unknown: Count,
      openCves: Count,
      trackedCves: Count,
      openBySeverity: BySeverity,
      coverage: Coverage,
    }),
  }),
  handle: ({ context }) => ({ members: { data: trackerCounts(context) } }),
});

const newestOpen = defineRoute({
  ...stored,
  path: "/distro/cves",
  operationId: "listOpenIssues",
  summary: "One page of the newest open issues, with their pull requests",
  query: Type.Object(paging(50, 100)),
  response: envelope({ data: Type.Object({ ...page, partial: Type.Literal(true) }) }),
  handle: ({ query, context }) => ({
    members: { data: { ...issueList(context, { ...query, state: "open" }), partial: true } },
  }),
});

export const TRACKER_ROUTES = [issues, issue, counts, newestOpen];
