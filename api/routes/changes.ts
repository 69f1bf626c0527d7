import { Type } from "@sinclair/typebox";
import { CHANGE_KINDS } from "../../domain/ingest/changes.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { CVE_SOURCES } from "../../features/cves/lookup.js";
import { changesAfter, readChangeFilter } from "../../features/notifications/change-feed.js";
import { requireLoaded } from "../../features/status/coverage.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { Count, Coverage, envelope, nullable, oneOf, Severity, Text, Time } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

export const changeFeed = defineRoute({
  method: "GET",
  path: "/changes",
  operationId: "listChanges",
  summary: "What each generation changed, in order and without gaps",
  query: Type.Object({
    since: Type.String({
      default: "0",
      pattern: "^(\\d{1,15}|now)$",
      description: "The last answer's `next`; 0 for the start, or `now`",
    }),
    kind: Type.Optional(Type.String({ description: `A comma list of ${CHANGE_KINDS.join(", ")}` })),
    severity: Type.Optional(Type.String({ description: "A comma list of the severities after the change" })),
    package: Type.Optional(
      Type.String({
        minLength: 1,
        maxLength: 300,
        description: "A package's name in any ecosystem, or a Nixpkgs attribute",
      }),
    ),
    product: Type.Optional(Type.String({ maxLength: 300, description: "A vendor's product, as vendor:product" })),
    limit: Type.Integer({ minimum: 1, maximum: 10_000, default: 1000 }),
  }),
  strictQuery: true,
  errors: {
    409: "CURSOR_AHEAD: this server has not reached that cursor",
    422: "An unknown filter, kind or severity",
    ...NOT_LOADED,
  },
  cacheSeconds: 10,
  response: envelope({
    data: Type.Object({
      changes: Type.Array(
        Type.Object({
          cursor: Text,
          generation: Count,
          observedAt: Time,
          backfilled: Type.Boolean(),
          kind: oneOf(CHANGE_KINDS),
          id: Text,
          severity: nullable(Severity),
          detail: Type.Object({}),
        }),
      ),
      next: Text,
      hasMore: Type.Boolean(),
      coverage: Coverage,
    }),
  }),
  async handle({ query, context }) {
    const filter = readChangeFilter(query);
    requireLoaded(context, ...CVE_SOURCES);
    const { lastChange } = context.generation.manifest;
    const since = query.since === "now" ? lastChange : Number(query.since);
    if (since > lastChange)
      throw new ApiError(
        409,
        "This server has not reached that cursor. It may be behind another, or hold another store",
        { code: "CURSOR_AHEAD", newest: String(lastChange) },
      );
    const { changes, next } = await changesAfter(context.generation, since, filter, query.limit);
    return {
      members: {
        data: { changes, next: String(next), hasMore: next < lastChange, coverage: dossierCoverage(context) },
      },
    };
  },
});
