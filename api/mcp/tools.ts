// Offers the routes that declare a `tool` as MCP tools.
import { type Static, type TObject, type TSchema, Type } from "@sinclair/typebox";
import { badRequest, RateLimited } from "../../domain/common/errors.js";
import { type JsonObject, object } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { API_PREFIX } from "../http/declaration.js";
import { invoke, type Principal, type RouteInput } from "../http/invoke.js";
import { bodyWithTimestamp, render } from "../http/rendering.js";
import type { Route } from "../http/route.js";
import type { Services } from "../http/services.js";
import { totalLength } from "../../domain/common/json-chunks.js";
import { ApiError } from "../http/errors.js";
import type { Exchange } from "../http/exchange.js";
import { queryParser } from "../http/validation.js";
import { oneOf } from "../wire/common.js";
import { FindingFilter, isFiltering } from "./filters.js";
import { briefAnswer, type LeftOut } from "./shrink.js";
import { summaryOf } from "./summaries.js";

export type ToolRoute = Route & { tool: NonNullable<Route["tool"]> };

export interface Caller {
  principal: Principal;
  exchange: Exchange;
}

/** An answer goes into one JSON string, which the main thread has to write. */
const MAX_ANSWER_BYTES = 16 << 20;

const Detail = Type.Object({
  detail: oneOf(["full", "brief"], { default: "full", description: "brief keeps the answer under 4 KB" }),
});
const DetailAndFilter = Type.Composite([Detail, FindingFilter]);
const parseShape = queryParser({ query: DetailAndFilter });

/** Returns the arguments that shape a tool's answer, which its route does not have. */
const shapeSchemaOf = ({ tool }: ToolRoute): TObject => (summaryOf(tool.name).filter ? DetailAndFilter : Detail);

export const toolRoutes = (routes: readonly Route[]): ToolRoute[] =>
  routes.filter((route): route is ToolRoute => route.tool !== undefined);

const argumentName = ({ tool }: ToolRoute, name: string): string => tool.renamed?.[name] ?? name;

/** Merges a route's path parameters, query and body into one schema for the tool's arguments. */
export function inputSchemaOf(route: ToolRoute) {
  const parts = [route.params, route.query, route.body, shapeSchemaOf(route)].filter(isPresent) as TObject[];
  const entries = parts.flatMap((part) =>
    Object.entries(part.properties).map(([name, schema]) => ({
      name: argumentName(route, name),
      schema,
      isRequired: schema.default === undefined && part.required?.includes(name),
    })),
  );
  return {
    type: "object" as const,
    properties: Object.fromEntries(entries.map(({ name, schema }) => [name, schema])),
    required: [
      ...entries.filter(({ isRequired }) => isRequired).map(({ name }) => name),
      ...(route.tool.required ?? []),
    ],
    additionalProperties: false,
  };
}

/** Throws for an argument that the tool does not have, or for one that it needs and was not given. */
function checkArguments(route: ToolRoute, given: JsonObject): void {
  const { properties, required } = inputSchemaOf(route);
  const unknownName = Object.keys(given).find((name) => !Object.hasOwn(properties, name));
  if (unknownName !== undefined)
    throw badRequest(
      `There is no argument "${shorten(unknownName, 40)}". The arguments are ${Object.keys(properties).join(", ")}`,
    );
  const missing = required.find((name) => !isPresent(given[name]));
  if (missing !== undefined) throw badRequest(`The argument "${missing}" is missing`);
}

function argumentsIn(schema: TSchema | undefined, route: ToolRoute, given: JsonObject): [string, unknown][] {
  const names = Object.keys((schema as TObject | undefined)?.properties ?? {});
  return names
    .map((name): [string, unknown] => [name, given[argumentName(route, name)] ?? route.tool.defaults?.[name]])
    .filter(([, value]) => isPresent(value));
}

const asText = (entries: [string, unknown][]) =>
  Object.fromEntries(entries.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]));

/** Sorts a tool's arguments into the path, the query and the body of its route. */
function toolInput(route: ToolRoute, given: JsonObject, exchange: Exchange): RouteInput {
  const argumentsFor = (schema: TSchema | undefined) => argumentsIn(schema, route, given);
  const body = Object.fromEntries(argumentsFor(route.body));
  return {
    params: asText(argumentsFor(route.params)),
    query: () => asText(argumentsFor(route.query)),
    queryString: "",
    headers: {},
    exchange,
    read: () => Promise.resolve(Buffer.from(JSON.stringify(body))),
    json: () => Promise.resolve(body),
  };
}

/** Puts the verdict before a route's answer, and applies the filters and the level of detail. */
function shapeAnswer({ tool }: ToolRoute, answer: string, shape: Static<typeof DetailAndFilter>): string {
  const summary = summaryOf(tool.name);
  const body = object(JSON.parse(answer));
  const whole = (body.data ?? body) as never;
  const verdict = summary.verdict(whole);
  const leftOut: LeftOut = {};
  const data = summary.filter && isFiltering(shape) ? summary.filter(whole, shape, leftOut) : whole;
  const caveats = { doubts: body.doubts ?? object(whole).doubts, sample: body.sample };
  if (shape.detail === "brief") return briefAnswer(verdict, summary.brief?.(data) ?? data, leftOut, caveats);
  return JSON.stringify({ verdict, ...body, ...(data !== whole && { data, leftOut }) });
}

/** Calls a tool. Unless its arguments ask for less, the answer has all that its route would send over HTTP. */
export async function callTool(
  route: ToolRoute,
  { principal, exchange }: Caller,
  given: JsonObject,
  services: Services,
): Promise<string> {
  // The middleware applies the edge rule by a request's path. Every tool is called at /mcp, so it is applied here.
  const edge = principal.identity
    ? null
    : services.limiter.edge(principal.client, route.method, API_PREFIX + route.path);
  if (edge?.exceeded) throw new RateLimited(edge.resetsAt - Date.now());
  checkArguments(route, given);
  const shape = parseShape(() => asText(argumentsIn(shapeSchemaOf(route), route, given))) as Static<
    typeof DetailAndFilter
  >;
  // Only JSON can be shaped. A report in another format is passed on as it is.
  const isJson = (given.format ?? "json") === "json";
  if (!isJson && (shape.detail === "brief" || isFiltering(shape)))
    throw badRequest('detail, minSeverity, kevOnly and limit need the format "json"');
  return services.watcher.acquire().use(async (generation) => {
    const context = { generation, now: services.settings.now() };
    const reply = await invoke(route, principal, toolInput(route, given, exchange), { context, services });
    if ("chunks" in reply && totalLength(reply.chunks) > MAX_ANSWER_BYTES) {
      const message = `The answer is larger than ${MAX_ANSWER_BYTES >> 20} MiB, the limit of MCP. Use POST ${API_PREFIX}${route.path}`;
      throw new ApiError(413, message, { code: "TOO_LARGE" });
    }
    const answer = bodyWithTimestamp(render(reply, "no-store"), context.now).toString();
    return isJson ? shapeAnswer(route, answer, shape) : answer;
  });
}
