import type { Static, TObject, TSchema } from "@sinclair/typebox";
import type { IncomingHttpHeaders } from "node:http";
import type { ReadContext } from "../../features/status/coverage.js";
import type { DocumentLimits, LimitClass } from "./limits.js";
import type { Services } from "./services.js";

export const API_PREFIX = "/api/v1";

/** A route, declared once. The router, validation, `openapi.json` and the contract tests all read this. */
export interface Route<Params extends TObject = TObject, Query extends TObject = TObject> {
  method: "GET" | "POST";
  /** Below the API's prefix, with `:name` parameters, and `*name` for those that may hold slashes. */
  path: string;
  operationId: string;
  summary: string;
  /** Whether it answers at the host root, without the prefix. */
  atRoot?: "also" | "only";
  params?: Params;
  query?: Query;
  /** A parameter that `query` lacks is refused. Elsewhere it is ignored. */
  strictQuery?: true;
  /** Offers it to agents, over MCP and in the manifest. `renamed` gives a parameter another name there. */
  tool?: { name: string; renamed?: Record<string, string>; required?: string[]; writes?: true };
  /** A media type that it answers in, besides JSON or in its place. */
  produces?: string;
  /** Left out of `openapi.json`. */
  unlisted?: true;
  /** For a JSON body, in place of the usual 64 KiB. */
  maxBodyBytes?: number;
  /** Documents the JSON body. The handler checks it, since the contract fixes those errors' wording. */
  body?: TSchema;
  response: TSchema;
  /** Its errors' body, where that is not the envelope. */
  errorBody?: TSchema;
  /** The error statuses that are its own, with their meaning. */
  errors?: Record<number, string>;
  limit?: LimitClass;
  /** Sets `Cache-Control`. Without it, nothing caches the answer. */
  cacheSeconds?: number;
  /** A route has this, or `onDocument`. */
  handle?(request: RouteRequest<Params, Query>): Reply | Promise<Reply>;
  /** For a body that may be large. It runs on a thread, so that other requests go on, and gives `data` or a whole body. */
  onDocument?(request: DocumentRequest<Query>): { data: object } | { json: string; headers?: Record<string, string> };
}

export interface RouteRequest<Params extends TObject = TObject, Query extends TObject = TObject> {
  params: Static<Params>;
  query: Static<Query>;
  /** The query as it was sent. */
  queryString: string;
  headers: IncomingHttpHeaders;
  /** The address that limits count against. */
  client: string;
  /** The raw body, for a route that declares none. `limit` describes `maxBytes` for the refusal. */
  read: (maxBytes: number, limit: string) => Promise<Buffer>;
  body: unknown;
  context: ReadContext;
  services: Services;
}

export interface DocumentRequest<Query extends TObject = TObject> extends Pick<
  RouteRequest<TObject, Query>,
  "query" | "body" | "context"
> {
  limits: DocumentLimits;
}

export type Reply = {
  headers?: Record<string, string>;
  /** This answer must not be cached, whatever the route's time. */
  transient?: boolean;
  status?: number;
  /** In place of the route's time. */
  cacheSeconds?: number;
} & (
  | { /** What stands between `success` and `timestamp`. */ members: object }
  | { /** The same as pieces of JSON text, without braces. */ spliced: (string | Buffer)[] }
  | { /** A whole body, with neither; text is JSON already. */ document: object | string }
  | { text: string | Buffer; /** Its media type. */ type: string }
);

export function defineRoute<Params extends TObject, Query extends TObject>(route: Route<Params, Query>): Route {
  return route;
}
