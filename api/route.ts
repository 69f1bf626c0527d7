import type { Static, TObject, TSchema } from "@sinclair/typebox";
import type { View } from "../warehouse/answers/coverage.js";
import type { LimitClass } from "./limits.js";
import type { Services } from "./services.js";

export const API_PREFIX = "/api/v1";

/** A route, declared once. The router, validation, `openapi.json` and the contract tests all read this. */
export interface Route<Params extends TObject = TObject, Query extends TObject = TObject> {
  method: "GET" | "POST";
  /** Below the API's prefix, with `:name` parameters. */
  path: string;
  operationId: string;
  summary: string;
  /** It also answers without the prefix. */
  atRoot?: boolean;
  params?: Params;
  query?: Query;
  /** Documents the JSON body. The handler checks it, since the contract fixes those errors' wording. */
  body?: TSchema;
  response: TSchema;
  /** The error statuses that are its own, with their meaning. */
  errors?: Record<number, string>;
  limit?: LimitClass;
  /** Sets `Cache-Control`. Without it, nothing caches the answer. */
  cacheSeconds?: number;
  handle(request: RouteRequest<Params, Query>): Reply | Promise<Reply>;
}

export interface RouteRequest<Params extends TObject = TObject, Query extends TObject = TObject> {
  params: Static<Params>;
  query: Static<Query>;
  body: unknown;
  view: View;
  services: Services;
}

export type Reply = {
  headers?: Record<string, string>;
  /** This answer must not be cached, whatever the route's time. */
  transient?: boolean;
} & (
  | { /** What stands between `success` and `timestamp`. */ members: object }
  | { /** The same as pieces of JSON text, without braces. */ spliced: (string | Buffer)[] }
  | { /** A whole body, with neither. */ document: object }
);

export function defineRoute<Params extends TObject, Query extends TObject>(route: Route<Params, Query>): Route {
  return route;
}
