// Serves the wire format of api.osv.dev, so that its clients only have to change a URL. Every answer fits on one page,
// so there are no page tokens.
// The routes are served twice. Under /v1 a query that could not be judged gains a `not_checked` member. Under /osv/v1
// nothing is added, because OSV's own Go client rejects a member that it does not know.
import { Type } from "@sinclair/typebox";
import { badRequest, RequestFailed } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { sortedSet, sum } from "../../domain/common/lists.js";
import { matchStatus, preventsNoMatch } from "../../domain/coverage/doubt.js";
import {
  answerOsvQuery,
  doubtAboutFeed,
  kindsOfDoubtOnAll,
  type OsvAnswer,
  readRecordsOfHits,
} from "../../features/packages/osv-queries.js";
import { type ReadContext, requireAdvisories } from "../../features/status/coverage.js";
import { osvRecordText } from "../../features/packages/osv-record.js";
import { ApiError, toApiError } from "../http/errors.js";
import { defineRoute, type Route } from "../http/route.js";
import { Text } from "../wire/common.js";
import { notChecked, OsvError } from "../wire/osv-errors.js";
import { ADVISORY_ERRORS, AdvisoryParams, requireAdvisory } from "./advisories.js";
import { NOT_LOADED } from "./cve-lookup.js";
import { checkListedFindings } from "../../domain/common/work.js";
import { getOrCompute, memoize } from "../../domain/matching/memoize.js";

const MAX_QUERIES = 1000;

interface Dialect {
  prefix: string;
  /** The prefix of its operation ids. */
  name: string;
  /** True if answers may hold only the members that OSV defines. */
  strict: boolean;
}

const Query = Type.Object(
  {
    package: Type.Optional(
      Type.Object({ name: Type.Optional(Text), ecosystem: Type.Optional(Text), purl: Type.Optional(Text) }),
    ),
    version: Type.Optional(Text),
    commit: Type.Optional(Text),
  },
  { examples: [{ package: { name: "lodash", ecosystem: "npm" }, version: "4.17.20" }] },
);

function resultSchema({ strict }: Dialect) {
  const vulns = Type.Optional(Type.Array(Type.Object({ id: Text })));
  const caveat = Type.Optional(Type.String({ description: "Why there may be records beyond these" }));
  return strict ? Type.Object({ vulns }, { additionalProperties: false }) : Type.Object({ vulns, not_checked: caveat });
}

const osvWire = {
  atRoot: "only",
  errorBody: OsvError,
  errors: { 422: "The body is not JSON", ...NOT_LOADED },
} as const;

/**
 * Returns the headers that list the queries which could not be fully judged, and the kinds of doubt that apply to the
 * whole answer.
 */
function doubtHeaders(context: ReadContext, answers: readonly OsvAnswer[]): Record<string, string> {
  const unjudged = answers.flatMap(({ doubts }, index) => (doubts.some(preventsNoMatch) ? [index] : []));
  const kinds = kindsOfDoubtOnAll(context, answers);
  return {
    ...(unjudged.length > 0 && { "X-Vulnlake-Not-Checked": unjudged.join() }),
    ...(kinds.length > 0 && { "X-Vulnlake-Doubts": kinds.join() }),
  };
}

/**
 * Answers one query. The strict dialect refuses a query about an ecosystem without usable data, because it has no
 * member in which to say so.
 */
function answerQuery({ strict }: Dialect, context: ReadContext, query: unknown): OsvAnswer {
  const answer = answerOsvQuery(context, query);
  const withoutData = doubtAboutFeed(answer);
  if (strict && withoutData) throw notChecked(withoutData.reason);
  return answer;
}

const notCheckedReason = ({ strict }: Dialect, { doubts }: OsvAnswer): string | undefined =>
  strict ? undefined : doubts[0]?.reason;

function queryRoute(dialect: Dialect): Route {
  return defineRoute({
    ...osvWire,
    method: "POST",
    path: `${dialect.prefix}/query`,
    operationId: `${dialect.name}Query`,
    summary: "OSV's query: the records that affect a package",
    body: Query,
    response: resultSchema(dialect),
    onDocument({ body, context }) {
      requireAdvisories(context);
      const answer = answerQuery(dialect, context, body);
      const headers = doubtHeaders(context, [answer]);
      const status = matchStatus(answer);
      if (status === "not_checked") throw notChecked(answer.doubts[0]?.reason ?? "", headers);
      if (status === "no_match") return { json: "{}", headers };
      const records = readRecordsOfHits(context.generation, answer.value);
      const caveat = notCheckedReason(dialect, answer);
      const added = caveat === undefined ? "" : `,"not_checked":${JSON.stringify(caveat)}`;
      return { json: `{"vulns":[${records.join()}]${added}}`, headers };
    },
  });
}

function batchRoute(dialect: Dialect): Route {
  return defineRoute({
    ...osvWire,
    method: "POST",
    path: `${dialect.prefix}/querybatch`,
    operationId: `${dialect.name}QueryBatch`,
    summary: "OSV's batch query: the ids that affect each of up to 1,000 packages",
    body: Type.Object(
      { queries: Type.Array(Query, { maxItems: MAX_QUERIES }) },
      { examples: [{ queries: Query.examples as unknown }] },
    ),
    response: Type.Object({ results: Type.Optional(Type.Array(resultSchema(dialect))) }),
    onDocument({ body, context }) {
      const { queries } = object(body);
      if (!Array.isArray(queries)) throw badRequest("invalid query");
      if (queries.length > MAX_QUERIES) throw badRequest("too many queries");
      requireAdvisories(context);
      // Equal queries share one answer, and so their part of the result is written once too.
      const answersByQuery = new Map<string, OsvAnswer>();
      const answers = queries.map((query: unknown, index) => {
        try {
          return getOrCompute(answersByQuery, JSON.stringify(query), () => answerQuery(dialect, context, query), null);
        } catch (error) {
          if (!(error instanceof ApiError || error instanceof RequestFailed)) throw error;
          const { status, message, fields } = toApiError(error);
          throw new ApiError(status, `error in query at index ${index}: ${message}`, fields);
        }
      });
      checkListedFindings(sum(answers.map(({ value }) => value.length)));
      const resultOf = memoize((answer: OsvAnswer) => {
        const modified = new Map(answer.value.map(({ advisory }) => [advisory.id, advisory.modified ?? undefined]));
        const vulns = sortedSet(modified.keys()).map((id) => ({ id, modified: modified.get(id) }));
        return { vulns: vulns.length > 0 ? vulns : undefined, not_checked: notCheckedReason(dialect, answer) };
      });
      return { json: { results: answers.map(resultOf) }, headers: doubtHeaders(context, answers) };
    },
  });
}

function recordRoute({ prefix, name }: Dialect): Route {
  return defineRoute({
    ...osvWire,
    method: "GET",
    path: `${prefix}/vulns/:id`,
    operationId: `${name}GetVuln`,
    summary: "OSV's look-up: one record",
    params: AdvisoryParams,
    errors: ADVISORY_ERRORS,
    cacheSeconds: 900,
    response: Type.Object({ id: Text }),
    handle: ({ params, context }) => ({
      document: osvRecordText(context.generation, requireAdvisory(context, params.id)),
    }),
  });
}

const DIALECTS: Dialect[] = [
  { prefix: "/v1", name: "osv", strict: false },
  { prefix: "/osv/v1", name: "strictOsv", strict: true },
];

export const OSV_API_ROUTES = DIALECTS.flatMap((dialect) => [
  queryRoute(dialect),
  batchRoute(dialect),
  recordRoute(dialect),
]);
