import { Type } from "@sinclair/typebox";
import { FORMAT } from "../../buckets/generations/manifest.js";
import { STATES } from "../../domain/coverage/health.js";
import {
  expectedSources,
  isAsChosen,
  listedSources,
  requireLoaded,
  sourceCondition,
} from "../../features/status/coverage.js";
import { describeSources } from "../../features/status/sources.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { condition, Count, envelope, mapOf, MaybeText, nullable, oneOf, Text, Time } from "../wire/common.js";
import { openApiDocument } from "../wire/openapi.js";

const SAMPLE_NOTICE = "This server holds the bundled sample, a few dozen CVEs. Do not act on its answers.";

const loadState = {
  name: Text,
  ...condition,
  loaded: Type.Boolean(),
  stale: Type.Boolean(),
  checkedAt: nullable(Time),
  lastError: nullable(Type.Object({ message: Text, at: Time, since: Time })),
  records: nullable(Count),
};

export const sources = defineRoute({
  method: "GET",
  path: "/sources",
  operationId: "listSources",
  summary: "Each source's state, the age of its data, its last error, counts, licence and credit",
  response: envelope({
    data: Type.Object({
      generation: Count,
      sample: Type.Boolean(),
      sources: Type.Array(
        Type.Object({
          ...loadState,
          title: Text,
          homepage: Text,
          licence: Text,
          credit: Text,
          origin: nullable(oneOf(["live", "mirror"])),
          release: MaybeText,
          everyMinutes: Count,
          days: Type.Optional(Count),
          quarantined: Count,
          parts: Type.Array(Type.Object(loadState)),
        }),
      ),
    }),
  }),
  handle({ context: { generation, now } }) {
    const { generation: generationNumber, sample } = generation.manifest;
    return {
      members: { data: { generation: generationNumber, sample, sources: describeSources(generation.manifest, now) } },
    };
  },
});

export const health = defineRoute({
  method: "GET",
  path: "/health",
  alwaysOpen: true,
  atRoot: "also",
  operationId: "getHealth",
  summary: "Whether this server can answer, and whether its data is whole and fresh",
  errors: { 503: "No data has been loaded yet" },
  response: envelope({
    data: Type.Object({
      status: oneOf(["ok", "degraded"]),
      generation: Count,
      sample: Type.Boolean(),
      notice: Type.Optional(Text),
      offline: Type.Boolean(),
      store: oneOf(["ok", "behind"], { description: "`behind` while the newest generation cannot be had" }),
      sources: mapOf(oneOf(STATES)),
      outdated: Type.Optional(
        Type.Array(Text, { description: "The datasets that cannot be read until a worker has rebuilt them" }),
      ),
    }),
  }),
  handle({ context, services: { watcher, settings } }) {
    const { generation, sample } = context.generation.manifest;
    const states = Object.fromEntries(
      listedSources(context.generation.manifest).map(({ name }) => [name, sourceCondition(context, name).state]),
    );
    const store = watcher.lastError === null ? "ok" : "behind";
    const outdated = context.generation.outdated.map(({ name }) => name);
    const facts = {
      generation,
      sample,
      notice: sample ? SAMPLE_NOTICE : undefined,
      offline: settings.offline,
      store,
      sources: states,
      outdated: outdated.length > 0 ? outdated : undefined,
    };
    if (!SOURCE_NAMES.some((name) => sourceCondition(context, name).loaded)) {
      const why =
        store === "ok" ? "No data has been loaded yet" : "The store could not be read; the server's log says why";
      throw new ApiError(503, why, { code: "SOURCE_UNAVAILABLE", status: "empty", ...facts });
    }
    const areSourcesOk = expectedSources(context.generation.manifest).every((name) => isAsChosen(context, name));
    const isOk = store === "ok" && areSourcesOk && outdated.length === 0;
    return { members: { data: { status: isOk ? "ok" : "degraded", ...facts } } };
  },
});

export const ready = defineRoute({
  method: "GET",
  path: "/ready",
  alwaysOpen: true,
  atRoot: "also",
  operationId: "getReady",
  summary: "For load balancers: whether this server has a generation loaded and is not shutting down",
  errors: { 503: "Send it no requests" },
  response: envelope({ data: Type.Object({ generation: Count }) }),
  handle({ context, services }) {
    if (services.isStopping()) throw new ApiError(503, "This server is shutting down", { code: "STOPPING" });
    requireLoaded(context, ...SOURCE_NAMES);
    return { members: { data: { generation: context.generation.number } } };
  },
});

export const version = defineRoute({
  method: "GET",
  path: "/version",
  atRoot: "also",
  operationId: "getVersion",
  summary: "The release, and the versions of its API and storage format",
  response: envelope({ data: Type.Object({ name: Text, version: Text, api: Text, storeFormat: Count, limits: Text }) }),
  handle: ({ services: { settings } }) => ({
    members: {
      data: { name: "vulnlake", version: settings.version, api: "v1", storeFormat: FORMAT, limits: settings.limits },
    },
  }),
});

export const openApi = defineRoute({
  method: "GET",
  path: "/openapi.json",
  atRoot: "also",
  operationId: "getOpenApi",
  summary: "This API as an OpenAPI 3.1 document",
  cacheSeconds: 3600,
  response: Type.Object({ openapi: Text, info: Type.Object({}), paths: Type.Object({}) }),
  handle: ({ services }) => ({ document: openApiDocument(services.routes, services.settings) }),
});
