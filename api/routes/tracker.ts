import { Type } from "@sinclair/typebox";
import { object, text } from "../../domain/json.js";
import { ISSUE_STATES } from "../../domain/pkgset/issues.js";
import { coverageOf, requireLoaded } from "../../warehouse/answers/coverage.js";
import { issueList, issueView, trackerCounts } from "../../warehouse/answers/pkgset/tracker.js";
import { trackerEntries } from "../../warehouse/issues.js";
import { currentRecord } from "../../warehouse/records.js";
import { ApiError, badRequest } from "../errors.js";
import { defineRoute } from "../route.js";
import { Count, Coverage, envelope, MaybeText, oneOf, Text } from "../schemas/common.js";
import { Issue, paging } from "../schemas/pkgset.js";
import { requireCveId } from "../validation.js";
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
  handle: ({ query, view }) => ({
    members: {
      data: issueList(view, { ...query, cve: query.cve === undefined ? undefined : requireCveId(query.cve) }),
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
  handle({ params, view }) {
    if (!/^#?\d{1,9}$/.test(params.id)) throw badRequest("An issue's id is its number");
    requireLoaded(view, "tracker");
    const { snapshot } = view;
    const [found, coverage] = [
      trackerEntries(snapshot).get(Number(params.id.replace("#", ""))),
      coverageOf(view, ["tracker"]),
    ];
    if (!found || found.isPull)
      throw new ApiError(404, "No stored security issue has this number", { code: "NOT_FOUND", coverage });
    return {
      members: {
        data: {
          ...issueView(snapshot, found),
          body: text(object(currentRecord(snapshot, "tracker", String(found.number))).body),
          coverage,
        },
      },
    };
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
  handle: ({ view }) => ({ members: { data: trackerCounts(view) } }),
});

const newestOpen = defineRoute({
  ...stored,
  path: "/distro/cves",
  operationId: "listOpenIssues",
  summary: "One page of the newest open issues, with their pull requests",
  query: Type.Object(paging(50, 100)),
  response: envelope({ data: Type.Object({ ...page, partial: Type.Literal(true) }) }),
  handle: ({ query, view }) => ({
    members: { data: { ...issueList(view, { ...query, state: "open" }), partial: true } },
  }),
});

export const TRACKER_ROUTES = [issues, issue, counts, newestOpen];
