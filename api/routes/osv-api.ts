// api.osv.dev's own wire format, so that its clients only change a URL. Everything fits one page, so there are no tokens.
import { Type } from "@sinclair/typebox";
import { messageOf } from "../../domain/errors.js";
import { object, text } from "../../domain/json.js";
import { sortedSet } from "../../domain/lists.js";
import { knownEcosystem } from "../../domain/packages/ecosystems.js";
import { parsePurl, type Purl, queryOfName, queryOfPurl } from "../../domain/packages/query.js";
import { loadedParts } from "../../warehouse/answers/catalogue.js";
import { requireLoaded, type View } from "../../warehouse/answers/coverage.js";
import { lookUpPackage, type PackageResult, resolveQuery } from "../../warehouse/answers/package-lookup.js";
import { addressKey, recordText, versionOf } from "../../warehouse/records.js";
import { ApiError, badRequest } from "../errors.js";
import { notChecked, OsvError } from "../osv-errors.js";
import { defineRoute } from "../route.js";
import { Text } from "../schemas/common.js";
import { ADVISORY_ERRORS, AdvisoryParams, requireAdvisory } from "./advisories.js";
import { NOT_LOADED } from "./cve-lookup.js";

const MAX_QUERIES = 1000;

type Answer = Pick<PackageResult, "hits" | "reason">;

const unjudged = (reason: string): Answer => ({ hits: [], reason });

function byPurl(view: View, written: string, version: string | null): Answer {
  let purl: Purl;
  try {
    purl = parsePurl(written);
  } catch (error) {
    throw badRequest(messageOf(error));
  }
  if (version !== null && purl.version !== null) throw badRequest("version specified in params and PURL query");
  let query;
  try {
    query = queryOfPurl(purl, { version });
  } catch (error) {
    return unjudged(messageOf(error));
  }
  return resolveQuery(view, query);
}

/** Throws for a query that OSV calls invalid. */
function answer(view: View, query: unknown): Answer {
  const [commit, version] = [text(object(query).commit), text(object(query).version)];
  const [purl = null, name = null, ecosystem = null] = ["purl", "name", "ecosystem"].map((field) =>
    text(object(object(query).package)[field]),
  );
  if (commit !== null) {
    if (!/^[0-9a-f]+$/i.test(commit)) throw badRequest("invalid hash");
    return unjudged("a commit can only be judged with its repository's history, which this server does not have");
  }
  if (purl !== null && (name ?? ecosystem) !== null)
    throw badRequest(`${name === null ? "ecosystem" : "name"} specified in a PURL query`);
  if (purl !== null) return byPurl(view, purl, version);
  if (name === null || (ecosystem ?? version) === null) throw badRequest("invalid query");
  if (ecosystem === null) {
    const results = lookUpPackage(view, { name, version: version ?? undefined });
    return {
      hits: results.flatMap(({ hits }) => hits),
      reason: results.find(({ reason }) => reason !== null)?.reason ?? null,
    };
  }
  const [base = ""] = ecosystem.split(":");
  if (knownEcosystem(base)?.name !== base && !loadedParts(view.snapshot).has(base))
    throw badRequest("invalid ecosystem");
  if (base === "GIT")
    return unjudged("a repository's tags can only be judged with its history, which this server does not have");
  return resolveQuery(view, queryOfName(ecosystem, name, version));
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
const result = {
  vulns: Type.Optional(Type.Array(Type.Object({ id: Text }))),
  not_checked: Type.Optional(Type.String({ description: "Why there may be records beyond these" })),
};
const osvWire = {
  atRoot: "only",
  errorBody: OsvError,
  errors: { 422: "The body is not JSON", ...NOT_LOADED },
} as const;

const query = defineRoute({
  ...osvWire,
  method: "POST",
  path: "/v1/query",
  operationId: "osvQuery",
  summary: "OSV's query: the records that affect a package",
  body: Query,
  response: Type.Object(result),
  onDocument({ body, view }) {
    requireLoaded(view, "osv");
    const { hits, reason } = answer(view, body);
    if (hits.length === 0 && reason !== null) throw notChecked(reason);
    const records = sortedSet(hits.map(({ advisory }) => advisory.id)).map((id) =>
      recordText(
        view.snapshot,
        versionOf(view.snapshot, addressKey({ source: "osv", kind: "record", id }))?.hash ?? id,
      ),
    );
    const caveat = reason === null ? "" : `,"not_checked":${JSON.stringify(reason)}`;
    return { json: hits.length === 0 ? "{}" : `{"vulns":[${records.join()}]${caveat}}` };
  },
});

const queryBatch = defineRoute({
  ...osvWire,
  method: "POST",
  path: "/v1/querybatch",
  operationId: "osvQueryBatch",
  summary: "OSV's batch query: the ids that affect each of up to 1,000 packages",
  body: Type.Object(
    { queries: Type.Array(Query, { maxItems: MAX_QUERIES }) },
    { examples: [{ queries: Query.examples as unknown }] },
  ),
  response: Type.Object({ results: Type.Optional(Type.Array(Type.Object(result))) }),
  onDocument({ body, view }) {
    const { queries } = object(body);
    if (!Array.isArray(queries)) throw badRequest("invalid query");
    if (queries.length > MAX_QUERIES) throw badRequest("too many queries");
    requireLoaded(view, "osv");
    const results = queries.map((one: unknown, index) => {
      try {
        const { hits, reason } = answer(view, one);
        const modified = new Map(hits.map(({ advisory }) => [advisory.id, advisory.modified ?? undefined]));
        return {
          vulns:
            hits.length > 0 ? sortedSet(modified.keys()).map((id) => ({ id, modified: modified.get(id) })) : undefined,
          not_checked: reason ?? undefined,
        };
      } catch (error) {
        throw error instanceof ApiError ? badRequest(`error in query at index ${index}: ${error.message}`) : error;
      }
    });
    return { json: JSON.stringify({ results }) };
  },
});

const vulnById = defineRoute({
  ...osvWire,
  method: "GET",
  path: "/v1/vulns/:id",
  operationId: "osvGetVuln",
  summary: "OSV's look-up: one record",
  params: AdvisoryParams,
  errors: ADVISORY_ERRORS,
  cacheSeconds: 900,
  response: Type.Object({ id: Text }),
  handle: ({ params, view }) => ({ document: recordText(view.snapshot, requireAdvisory(view, params.id).hash) }),
});

export const OSV_API_ROUTES = [query, queryBatch, vulnById];
