// The questions about all of a caller's projects: which there are, which a flaw affects, and which use a package.
import { Type } from "@sinclair/typebox";
import { cveId, foldId, usualSpelling } from "../../../domain/claims/ids.js";
import { badRequest } from "../../../domain/common/errors.js";
import { shorten } from "../../../domain/common/text.js";
import { exposureOf, PROJECT_STATUSES } from "../../../features/projects/exposure.js";
import { doubtsOnCounts } from "../../../features/projects/follow.js";
import { withoutMeter } from "../../../features/projects/judge.js";
import {
  overviewAt,
  overviewOf,
  portfolioAt,
  type ProjectFilter,
  visibleProjects,
} from "../../../features/projects/overview.js";
import { usageOf } from "../../../features/projects/usage.js";
import { callerOf } from "../../http/access.js";
import { defineRoute, type RouteRequest } from "../../http/route.js";
import { Count, Coverage, envelope, MaybeText, oneOf, Text, Time } from "../../wire/common.js";
import { Doubts, Scan } from "../../wire/packages.js";
import {
  AT,
  BySeverity,
  Counts,
  FILTER,
  PackageAt,
  PAGE,
  pageOf,
  PAGING,
  pastTime,
  ProjectRow,
  State,
} from "../../wire/projects.js";
import { NOT_LOADED } from "../cve-lookup.js";

type Asking = Pick<RouteRequest, "identity" | "context" | "services">;
type Question = ProjectFilter & { at?: string };

export async function callersProjects(request: Asking, filter?: Question) {
  const all = await request.services.portfolio.current(request.context);
  return visibleProjects(portfolioAt(all, pastTime(filter?.at, request.context.now)), callerOf(request), filter);
}

export async function portfolioFor(request: Asking, question: Question) {
  const { context, services } = request;
  const { bucket } = services.store;
  const at = pastTime(question.at, context.now);
  const entries = await callersProjects(request, question);
  const { projects, totals, trend } =
    at === undefined ? overviewOf(entries, context.now) : await overviewAt(bucket, entries, at);
  const doubts = at === undefined ? await doubtsOnCounts(bucket, context, entries) : [];
  return { at, totals, projects, trend, doubts };
}

function readFlawId(given: string): string {
  const id = cveId(given) ?? usualSpelling(given.trim());
  const isMalformed = cveId(id) === null && (foldId(id).startsWith("CVE") || !/^\S{1,100}-\S{1,100}$/.test(id));
  if (isMalformed) throw badRequest(`"${shorten(given, 60)}" is not a CVE id or an advisory's id`);
  return id;
}

export async function exposureFor(request: Asking, givenId: string, question: Question = {}) {
  const { context, services } = request;
  const id = readFlawId(givenId);
  const at = pastTime(question.at, context.now);
  const entries = await callersProjects(request, question);
  return { id, at, ...(await exposureOf(withoutMeter(context, services.store.bucket), entries, id, at)) };
}

export async function usageFor(
  request: Asking,
  question: Question & { package: string; ecosystem?: string; version?: string },
) {
  const at = pastTime(question.at, request.context.now);
  const entries = await callersProjects(request, question);
  return { at, ...(await usageOf(request.services.store.bucket, entries, { ...question, at })) };
}

const asked = { method: "GET", role: "viewer", strictQuery: true } as const;
const UNKNOWN_FILTER = { 422: "An unknown parameter" };

export const PORTFOLIO_ROUTES = [
  defineRoute({
    ...asked,
    path: "/projects",
    operationId: "listProjects",
    tool: { name: "list_projects" },
    summary: "The caller's projects with their open findings, most urgent first, and the trend of the last 90 days",
    query: Type.Object({ ...FILTER, ...AT, ...PAGING }),
    errors: UNKNOWN_FILTER,
    response: envelope({
      data: Type.Object({
        at: Type.Optional(Time),
        totals: Counts,
        projects: Type.Array(ProjectRow),
        ...PAGE,
        trend: Type.Array(Type.Object({ date: Text, ...BySeverity })),
        doubts: Doubts,
      }),
    }),
    async handle(request) {
      const portfolio = await portfolioFor(request, request.query);
      const { items, page } = pageOf(portfolio.projects, request.query);
      return { members: { data: { ...portfolio, projects: items, ...page } } };
    },
  }),
  defineRoute({
    ...asked,
    path: "/exposure/:id",
    operationId: "getExposure",
    tool: { name: "get_exposure" },
    summary: "Which of the caller's projects a CVE or an advisory affects. The affected come first, then the unknown",
    params: Type.Object({ id: Type.String({ examples: ["CVE-2021-44228"] }) }),
    query: Type.Object({ status: Type.Optional(oneOf(PROJECT_STATUSES)), ...FILTER, ...AT, ...PAGING }),
    errors: { ...UNKNOWN_FILTER, ...NOT_LOADED },
    response: envelope({
      data: Type.Object({
        id: Text,
        at: Type.Optional(Time),
        packageData: Type.Boolean({ description: "False if no advisory ties the flaw to a package" }),
        basis: Scan.properties.basis,
        coverage: Type.Object({ ecosystems: Coverage }),
        doubts: Doubts,
        summary: Type.Object({ affected: Count, unknown: Count, not_affected: Count }),
        projects: Type.Array(
          Type.Object({
            name: Text,
            version: Text,
            owner: MaybeText,
            status: oneOf(PROJECT_STATUSES),
            omitted: Type.Optional(Type.Integer({ description: "The development packages that its uploads left out" })),
            components: Type.Array(
              Type.Object({
                ...PackageAt,
                projectVersion: Text,
                finding: Text,
                fixedIn: MaybeText,
                lowestClearVersion: MaybeText,
                state: State,
              }),
            ),
            doubts: Doubts,
          }),
        ),
        ...PAGE,
      }),
    }),
    async handle(request) {
      const { params, query } = request;
      const exposure = await exposureFor(request, params.id, query);
      const chosen =
        query.status === undefined
          ? exposure.projects
          : exposure.projects.filter(({ status }) => status === query.status);
      const { items, page } = pageOf(chosen, query);
      return { members: { data: { ...exposure, projects: items, ...page } } };
    },
  }),
  defineRoute({
    ...asked,
    path: "/usage",
    operationId: "getUsage",
    tool: { name: "find_projects_using" },
    summary: "Which of the caller's projects use a package",
    query: Type.Object({
      package: Type.String({ minLength: 1, maxLength: 1000, description: "A name or a purl", examples: ["lodash"] }),
      ecosystem: Type.Optional(Text),
      version: Type.Optional(Type.String({ description: "The package's version" })),
      ...FILTER,
      ...AT,
      ...PAGING,
    }),
    errors: UNKNOWN_FILTER,
    response: envelope({
      data: Type.Object({
        at: Type.Optional(Time),
        projects: Type.Array(
          Type.Object({
            name: Text,
            owner: MaybeText,
            components: Type.Array(Type.Object({ ...PackageAt, ecosystem: MaybeText, projectVersion: Text })),
          }),
        ),
        ...PAGE,
        incomplete: Type.Integer({ description: "The other projects whose inventories may hide it" }),
      }),
    }),
    async handle(request) {
      const usage = await usageFor(request, request.query);
      const { items, page } = pageOf(usage.projects, request.query);
      return { members: { data: { ...usage, projects: items, ...page } } };
    },
  }),
];
